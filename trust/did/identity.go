package did

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/trust/proof"
)

// Service types that mark a log as a node's or an agent's.
const (
	feedService = `"SuretyFeed"`
	homeService = `"SuretyHome"`
)

// Identity is the verified log of a node or an agent, with what each version
// says in Surety's terms. It never changes.
type Identity struct {
	*Log
	Keys []Keys // one for each version

	verifiers []proof.Verifier // of each version's signing key
}

// Keys is what one version of an identity holds.
type Keys struct {
	Signing proof.PublicKey
	Control proof.PublicKey // the owner's key; only an agent has one
	Home    string          // the DID of an agent's node
	Feed    Feed            // only a node has one

	// SigningID and ControlID are the keys' DID URLs, set by verification.
	SigningID, ControlID string
}

// Feed is what a node's version says about its feed.
type Feed struct {
	// Epoch rises with each recovery. Each epoch is a log of its own, which
	// begins with the one before, up to the cut.
	Epoch uint32 `json:"epoch"`
	// Cut is the feed at the last good moment of the key that this version retires.
	Cut *Cut `json:"cut,omitzero"`
	// Stolen voids even the revocations that the retired key signed past the cut.
	Stolen bool `json:"stolen,omitzero"`
}

// Cut is a state of a feed.
type Cut struct {
	Size uint64 `json:"size"`
	Root []byte `json:"root"`
}

// VerifyIdentity verifies the log of a node or an agent. See VerifyLog for now.
func VerifyIdentity(lines []byte, now time.Time) (*Identity, error) {
	log, err := VerifyLog(lines, nil, now)
	if err != nil {
		return nil, err
	}
	id := &Identity{Log: log}
	for i, v := range log.Versions {
		keys, err := readKeys(v.Document)
		if err == nil && i > 0 {
			err = keys.follows(id.Keys[i-1])
		}
		if err != nil {
			return nil, fmt.Errorf("DID log entry %d: %w", i+1, err)
		}
		id.Keys, id.verifiers = append(id.Keys, keys), append(id.verifiers, keys.Signing.Prepare())
	}
	return id, nil
}

// Current returns the keys in force.
func (id *Identity) Current() Keys { return id.Keys[len(id.Keys)-1] }

// Home returns the SCID of an agent's node, or "" if id is a node.
func (id *Identity) Home() SCID { return id.Keys[0].home() }

// Signer names key as the current signing key.
func (id *Identity) Signer(key proof.SecretKey) proof.Signer {
	return proof.Signer{Method: id.Current().SigningID, Key: key.Ed25519()}
}

// SigningKey returns the node's key that the DID URL method names. What a
// retired key signed counts only if the feed holds it at an index below until;
// cuts of later versions can lower that. For the current key, retired is false.
func (id *Identity) SigningKey(method string) (key proof.Verifier, retired bool, until uint64, err error) {
	i := slices.IndexFunc(id.Keys, func(k Keys) bool { return k.SigningID == method })
	if i < 0 || id.Home() != "" {
		return key, false, 0, fmt.Errorf("%s has no signing key %.200q", id.DID(), method)
	}
	for _, later := range id.Keys[i+1:] {
		if !retired || later.Feed.Cut.Size < until {
			retired, until = true, later.Feed.Cut.Size
		}
	}
	return id.verifiers[i], retired, until, nil
}

func (k Keys) home() SCID {
	scid, _ := ParseSCID(k.Home) // a node has none
	return scid
}

func (k Keys) follows(before Keys) error {
	switch step := k.Feed.Epoch - before.Feed.Epoch; {
	case k.home() != before.home():
		return errors.New("an agent's home node never changes")
	case k.Signing == before.Signing || k.SigningID == before.SigningID:
		return errors.New("each version has a new signing key")
	case k.Home == "" && (k.Feed.Cut == nil || step > 1 || k.Feed.Stolen && step == 0):
		return errors.New("a node's rotation needs a cut, and a recovery the next epoch")
	}
	return nil
}

func readKeys(d Document) (k Keys, err error) {
	if k.SigningID, k.Signing, err = soleKey(d, proof.Assertion); err != nil {
		return k, err
	}
	for _, s := range d.Services {
		switch string(s.Type) {
		case feedService:
			err = json.Unmarshal(s.Endpoint, &k.Feed)
			return k, err
		case homeService:
			if json.Unmarshal(s.Endpoint, &k.Home) != nil || k.home() == "" {
				return k, errors.New("the agent's home is not a did:webvh")
			}
			k.ControlID, k.Control, err = soleKey(d, proof.Invocation)
			return k, err
		}
	}
	return k, fmt.Errorf("the document has no service of type %s or %s", feedService, homeService)
}

func soleKey(d Document, purpose proof.Purpose) (string, proof.PublicKey, error) {
	refs := d.references(purpose)
	if len(refs) != 1 {
		return "", proof.PublicKey{}, fmt.Errorf("the document needs exactly one key for %s", purpose)
	}
	method := d.absolute(refs[0].ID)
	key, err := d.Key(method, purpose)
	return method, key, err
}
