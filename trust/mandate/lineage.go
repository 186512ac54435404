package mandate

import (
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

// The types of a parent's credential about its child, and of the node's that files it.
const (
	TypeLineage      = "AgentLineage"
	TypeLineageFiled = "AgentLineageFiled"
)

// lineage is what a parent signs.
type lineage struct {
	ID     string   `json:"id"`
	Parent did.SCID `json:"parent"`
	Grant  `json:",inline"`
}

func (lineage) CredentialType() string { return TypeLineage }

// FiledLineage is to a parent's credential what Filed is to an owner's.
type FiledLineage struct {
	ID     string         `json:"id"`
	Signed jsontext.Value `json:"signed"`
}

// CredentialType implements vc.Claims.
func (FiledLineage) CredentialType() string { return TypeLineageFiled }

// Sign returns the credential by which a parent hires a child. Its issuer is the did:key of the parent's signing key.
func (g Grant) Sign(child string, parent did.SCID, key proof.SecretKey, now time.Time, validity time.Duration) ([]byte, error) {
	if err := g.check(); err != nil {
		return nil, err
	}
	if validity <= 0 || validity > MaxValidity {
		return nil, errors.New("a child is hired for up to five years")
	}
	return vc.Draft{
		Issuer: did.Key(key.Public()), From: now, Until: now.Add(validity), Claims: lineage{ID: child, Parent: parent, Grant: g},
	}.Sign(did.KeySigner(key))
}

// VerifyLineage returns the grant in a parent's credential, and when it ends. Keys are those of the parent's that count.
func VerifyLineage(data []byte, child, parent did.SCID, keys []proof.PublicKey, now time.Time) (Grant, time.Time, error) {
	parsed, err := vc.Parse(data)
	if err != nil {
		return Grant{}, time.Time{}, err
	}
	i := slices.IndexFunc(keys, func(key proof.PublicKey) bool { return did.Key(key) == parsed.Issuer() })
	if i < 0 {
		return Grant{}, time.Time{}, errors.New("it is not signed by the parent's key")
	}
	l, signed, err := readSigned[lineage](data, child, keys[i], now)
	if err != nil {
		return Grant{}, time.Time{}, err
	} else if l.Parent != parent {
		return Grant{}, time.Time{}, errors.New("it names another parent")
	}
	return l.Grant, signed.Until(), l.check()
}
