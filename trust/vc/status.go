package vc

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/trust/proof"
)

// ListSize is the number of entries in a Bitstring Status List, the least that
// the standard allows.
const ListSize = 131072

// The purposes of a status list.
const (
	Revocation = "revocation"
	Suspension = "suspension"
)

const entryType = "BitstringStatusListEntry"

// StatusEntry points to one bit of a Bitstring Status List.
type StatusEntry struct {
	List    string `json:"statusListCredential"`
	Index   string `json:"statusListIndex"`
	Purpose string `json:"statusPurpose"`
	Size    int    `json:"statusSize,omitzero"`
	Type    string `json:"type"`
}

// NewStatusEntry returns the entry for the bit at index of the list at a URL.
func NewStatusEntry(purpose, list string, index int) StatusEntry {
	return StatusEntry{Type: entryType, Purpose: purpose, Index: strconv.Itoa(index), List: list}
}

// Decides reports whether the entry can void its credential, as one that carries a message cannot.
func (e StatusEntry) Decides() bool {
	return e.Type != entryType || e.Purpose != "message" && e.Purpose != "refresh"
}

// Bits is a status list. Index 0 is the high bit of the first byte.
type Bits []byte

// NewBits returns a list of ListSize clear bits.
func NewBits() Bits { return make(Bits, ListSize/8) }

// Get returns the bit at index.
func (b Bits) Get(index int) bool { return b[index/8]&(0x80>>(index%8)) != 0 }

// Set sets the bit at index.
func (b Bits) Set(index int, on bool) {
	if b.Get(index) != on {
		b[index/8] ^= 0x80 >> (index % 8)
	}
}

// MarshalText returns the list gzipped, in multibase base64url.
func (b Bits) MarshalText() ([]byte, error) {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, err := z.Write(b)
	err = errors.Join(err, z.Close())
	return base64.RawURLEncoding.AppendEncode([]byte("u"), packed.Bytes()), err
}

// UnmarshalText reads what MarshalText writes.
func (b *Bits) UnmarshalText(text []byte) error {
	encoded, ok := strings.CutPrefix(string(text), "u")
	packed, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil {
		return errors.New("encodedList is not u and unpadded base64url")
	}
	z, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		*b, err = io.ReadAll(io.LimitReader(z, maxBits/8+1))
	}
	if err != nil {
		return fmt.Errorf("encodedList is not gzip: %w", err)
	}
	if n := 8 * len(*b); n < ListSize || n > maxBits {
		return fmt.Errorf("a status list has %d to %d entries", ListSize, maxBits)
	}
	return nil
}

type listClaims struct {
	ID      string       `json:"id"`
	Type    string       `json:"type"`
	Purpose list[string] `json:"statusPurpose"`
	Bits    Bits         `json:"encodedList"`
}

func (listClaims) CredentialType() string { return "BitstringStatusListCredential" }

// ListDraft is a status list before it is signed.
type ListDraft struct {
	URL, Issuer, Purpose string
	Bits                 Bits
	From, Until          time.Time
}

// Sign returns the list's credential as canonical JSON.
func (d ListDraft) Sign(signer proof.Signer) ([]byte, error) {
	claims := listClaims{ID: d.URL + "#list", Type: "BitstringStatusList", Purpose: []string{d.Purpose}, Bits: d.Bits}
	return Draft{ID: d.URL, Issuer: d.Issuer, Claims: claims, From: d.From, Until: d.Until}.Sign(signer)
}

// List is a status list whose proof and dates hold.
type List struct {
	URL    string    // empty if the list does not name itself
	Signed time.Time // what it says is as of then
	claims listClaims
}

// VerifyList checks a status list of issuer. Only the current key can sign one.
// A list that has only expired is returned along with ErrExpired.
func VerifyList(data []byte, issuer Issuer, now time.Time) (List, error) {
	p, err := parse(data, MaxList)
	if err != nil {
		return List{}, err
	}
	_, expired := p.Verify(issuer, nil, now)
	if expired != nil && !errors.Is(expired, ErrExpired) {
		return List{}, expired
	}
	l := List{URL: p.c.ID, Signed: p.From()}
	if !slices.Contains(p.c.Type, l.claims.CredentialType()) {
		return List{}, errors.New("it is not a Bitstring Status List")
	}
	if err := json.Unmarshal(p.c.Subject, &l.claims); err != nil {
		return List{}, err
	}
	return l, expired
}

// Bit returns the bit that an entry points to.
func (l List) Bit(e StatusEntry) (bool, error) {
	index, err := strconv.ParseUint(e.Index, 10, 31)
	switch {
	case e.Type != entryType || e.Size > 1 || e.Purpose != Revocation && e.Purpose != Suspension:
		return false, errors.New("its status entry is not one bit of a Bitstring Status List, for revocation or suspension")
	case l.URL != "" && l.URL != e.List:
		return false, fmt.Errorf("the status list calls itself %.200q", l.URL)
	case !slices.Contains(l.claims.Purpose, e.Purpose):
		return false, fmt.Errorf("the status list is not for %s", e.Purpose)
	case err != nil || int(index) >= 8*len(l.claims.Bits):
		return false, fmt.Errorf("the status list has no index %.40q", e.Index)
	}
	return l.claims.Bits.Get(int(index)), nil
}
