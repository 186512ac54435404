package issuer

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

// Where the lists are served: as signed by the node's DID, and by its stock one.
const (
	ListsPath      = "status"
	StockListsPath = "stock/status"
)

const (
	listValidity = 24 * time.Hour
	// keyValidity is the life of a copy under a did:key, which no rotation can call back.
	keyValidity = 24 * time.Hour
	cachedLists = 64
)

// ErrNoList means that the node has no status list of that purpose and number.
var ErrNoList = errors.New("this node has no such status list")

// Lists signs the node's Bitstring Status Lists.
type Lists struct {
	issuer     *Issuer
	projecting sync.Mutex
	signed     *lru.Cache[listVersion, []byte]
}

// listVersion is all that a list's bytes depend on. However many ask, a list
// is signed at most once for each second and change of the feed.
type listVersion struct {
	url    string
	at     cursor
	second int64
}

// NewLists returns the lists of an issuer.
func NewLists(i *Issuer) *Lists {
	signed, _ := lru.New[listVersion, []byte](cachedLists) // fails only for a size below 1
	return &Lists{issuer: i, signed: signed}
}

// Serve returns one of the lists beneath ListsPath or StockListsPath, as of now.
func (l *Lists) Serve(ctx context.Context, path, purpose string, list uint64) ([]byte, error) {
	return l.sign(ctx, l.issuer.listURL(path, purpose, list), purpose, list, path == StockListsPath)
}

// For returns the list that an entry of the credential at index in the feed points
// to, under the URL that it gives, which may be one that the node has since left.
func (l *Lists) For(ctx context.Context, index uint64, e vc.StatusEntry) ([]byte, error) {
	return l.sign(ctx, e.List, e.Purpose, l.issuer.slotOf(index).list, false)
}

func (l *Lists) sign(ctx context.Context, url, purpose string, list uint64, stock bool) ([]byte, error) {
	now := time.Now()
	at, err := l.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	if purpose != vc.Revocation && purpose != vc.Suspension || list > at.Next/vc.ListSize {
		return nil, ErrNoList
	}
	version := listVersion{url: url, at: at, second: now.Unix()}
	if data, ok := l.signed.Get(version); ok {
		return data, nil
	}
	name, signer, err1 := l.issuer.signAs(stock)
	bits, err2 := readBits(l.issuer.db, bitsKey(purpose, list))
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	data, err := vc.ListDraft{URL: url, Issuer: name, Purpose: purpose, Bits: bits, From: now, Until: now.Add(listValidity)}.Sign(signer)
	if err == nil {
		l.signed.Add(version, data)
	}
	return data, err
}

// signAs returns the node's DID and key. Its stock DID, for verifiers that do not
// know did:webvh, is its parallel did:web or, with no domain, its key's did:key.
func (i *Issuer) signAs(stock bool) (string, proof.Signer, error) {
	id, signer, err := i.Signer()
	if err != nil {
		return "", signer, err
	}
	name := id.DID()
	switch location := i.Location(); {
	case !stock:
	case location == did.NoHost:
		name, signer = did.Key(id.Current().Signing), did.KeySigner(proof.SecretKey(signer.Key.Seed()))
	default:
		name = "did:web:" + location
		signer.Method = name + signer.Method[strings.IndexByte(signer.Method, '#'):]
	}
	return name, signer, nil
}

// Location returns the host and path of the node's parallel did:web, or did.NoHost.
func (i *Issuer) Location() string { return did.Location(i.cfg.URL) }

// Stock signs a copy of the credential at index in the feed under the node's
// stock DID. The copy shares the original's bits, and so falls with it.
func (i *Issuer) Stock(c vc.Verified, index uint64) ([]byte, error) {
	name, signer, err := i.signAs(true)
	if err != nil {
		return nil, err
	}
	draft := vc.Draft{Issuer: name, Claims: c.Claims(), From: c.From(), Until: c.Until(), Status: i.statusEntries(StockListsPath, i.slotOf(index))}
	if soon := time.Now().Add(keyValidity); i.Location() == did.NoHost && soon.Before(draft.Until) {
		draft.Until = soon
	}
	return draft.Sign(signer)
}
