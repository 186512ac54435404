// Package ots reads and writes OpenTimestamps proofs. A proof is a tree of
// operations that lead from a digest to attestations: a calendar's promise at
// first, and once upgraded the Merkle root of a Bitcoin block.
package ots

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/crypto/ripemd160" //nolint:staticcheck // Early proofs pass through Bitcoin addresses.
	"golang.org/x/crypto/sha3"
)

// Tags of the operations.
const (
	opSHA1      = 0x02
	opRIPEMD160 = 0x03
	opSHA256    = 0x08
	opKeccak256 = 0x67
	opAppend    = 0xf0
	opPrepend   = 0xf1
	opReverse   = 0xf2
	opHexlify   = 0xf3
)

// Tags of the attestations that are understood. Others are kept as they came.
const (
	pendingTag = "\x83\xdf\xe3\x0d\x2e\xf9\x0c\x8e"
	bitcoinTag = "\x05\x88\x96\x0d\x73\xd7\x19\x01"
)

// Stamp is a message with all that is known to commit to it.
type Stamp struct {
	Message      []byte
	attestations []attestation
	steps        []step
}

type attestation struct{ tag, payload string }

type op struct {
	tag byte
	arg string // only append and prepend have one
}

type step struct {
	op
	next *Stamp
}

func (o op) apply(message []byte) ([]byte, error) {
	var result []byte
	switch o.tag {
	case opSHA1:
		sum := sha1.Sum(message)
		result = sum[:]
	case opSHA256:
		sum := sha256.Sum256(message)
		result = sum[:]
	case opRIPEMD160, opKeccak256:
		h := ripemd160.New()
		if o.tag == opKeccak256 {
			h = sha3.NewLegacyKeccak256()
		}
		h.Write(message)
		result = h.Sum(nil)
	case opAppend:
		result = slices.Concat(message, []byte(o.arg))
	case opPrepend:
		result = slices.Concat([]byte(o.arg), message)
	case opReverse:
		result = bytes.Clone(message)
		slices.Reverse(result)
	case opHexlify:
		result = hex.AppendEncode(nil, message)
	default:
		return nil, fmt.Errorf("unknown operation %#x", o.tag)
	}
	if len(result) > maxMessage {
		return nil, fmt.Errorf("an operation's result is over %d bytes", maxMessage)
	}
	return result, nil
}

// Hash extends the proof with SHA-256(prefix, message, suffix), and returns the
// stamp of that digest. A random suffix keeps the message from a calendar.
func (s *Stamp) Hash(prefix, suffix []byte) (*Stamp, error) {
	for _, o := range []op{{opPrepend, string(prefix)}, {opAppend, string(suffix)}, {tag: opSHA256}} {
		if o.tag != opSHA256 && o.arg == "" {
			continue
		}
		result, err := o.apply(s.Message)
		if err != nil {
			return nil, err
		}
		s = s.follow(o, result)
	}
	return s, nil
}

func (s *Stamp) follow(o op, result []byte) *Stamp {
	if i := slices.IndexFunc(s.steps, func(st step) bool { return st.op == o }); i >= 0 {
		return s.steps[i].next
	}
	next := &Stamp{Message: result}
	s.steps = append(s.steps, step{o, next})
	return next
}

func (s *Stamp) attest(a attestation) {
	if !slices.Contains(s.attestations, a) {
		s.attestations = append(s.attestations, a)
	}
}

// Merge adds a calendar's answer about s's message. If it fails, s is unchanged.
func (s *Stamp) Merge(answer []byte) error {
	other := &Stamp{Message: s.Message}
	if err := other.parse(answer); err != nil {
		return err
	}
	s.absorb(other)
	return nil
}

func (s *Stamp) absorb(other *Stamp) {
	for _, a := range other.attestations {
		s.attest(a)
	}
	for _, st := range other.steps {
		s.follow(st.op, st.next.Message).absorb(st.next)
	}
}

// Promise is a calendar's word that it will anchor the message of a stamp.
type Promise struct {
	Calendar string // a URL, as the proof claims
	Stamp    *Stamp
}

// Promises returns where an upgrade can be asked for.
func (s *Stamp) Promises() (promises []Promise) {
	for at, payload := range s.find(pendingTag) {
		r := reader{data: []byte(payload)}
		if url := r.varbytes(maxURL); r.err == nil {
			promises = append(promises, Promise{Calendar: string(url), Stamp: at})
		}
	}
	return promises
}

// Anchor claims that the Bitcoin block at a height has this Merkle root. It
// dates the message only once it has been compared with that block's header.
type Anchor struct {
	Height     uint64 `json:"height"`
	MerkleRoot string `json:"merkle_root" doc:"In the byte order that Bitcoin Core and block explorers show."`
}

// Anchors returns the Bitcoin blocks that the proof leads to.
func (s *Stamp) Anchors() (anchors []Anchor) {
	for at, payload := range s.find(bitcoinTag) {
		if height, n := binary.Uvarint([]byte(payload)); n > 0 && len(at.Message) == sha256.Size {
			root := bytes.Clone(at.Message)
			slices.Reverse(root)
			anchors = append(anchors, Anchor{Height: height, MerkleRoot: hex.EncodeToString(root)})
		}
	}
	return anchors
}

// find yields the payload of each attestation with a tag, and the stamp that has it.
func (s *Stamp) find(tag string) iter.Seq2[*Stamp, string] {
	return func(yield func(*Stamp, string) bool) {
		for queue := []*Stamp{s}; len(queue) > 0; queue = queue[1:] {
			for _, a := range queue[0].attestations {
				if a.tag == tag && !yield(queue[0], a.payload) {
					return
				}
			}
			for _, st := range queue[0].steps {
				queue = append(queue, st.next)
			}
		}
	}
}
