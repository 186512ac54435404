package trust

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
	"github.com/surety-network/surety/trust/vc"
)

// Dossier is one issuer's part of a passport.
type Dossier struct {
	Log         string           `json:"did_log"`
	Head        string           `json:"head" doc:"The signed checkpoint of its feed."`
	Credentials []Logged         `json:"credentials"`
	Lists       []jsontext.Value `json:"status_lists"`
	Witnesses   []Testimony      `json:"witnesses,omitempty"`
}

// Logged is a credential with the proof of its place in its issuer's feed.
type Logged struct {
	Credential jsontext.Value `json:"credential"`
	Inclusion
}

// Inclusion places an entry beneath a head.
type Inclusion struct {
	Entry string   `json:"entry"`
	Index uint64   `json:"index"`
	Path  [][]byte `json:"path" doc:"The audit path of RFC 6962."`
}

// Testimony is a witness's cosignature of a head that the dossier's head extends.
type Testimony struct {
	Log         string   `json:"did_log"`
	Head        string   `json:"head"`
	Cosignature string   `json:"cosignature"`
	Path        [][]byte `json:"path" doc:"The consistency proof of RFC 6962."`
}

// filed is a dossier whose proofs hold, with its credentials by the identity
// under which the feed files them.
type filed struct {
	issuer *did.Identity
	head   feed.Head
	lists  map[string]vc.List
	about  map[did.SCID][]Exhibit
}

// Check reports the first signature or proof in d that does not hold.
func (d Dossier) Check(now time.Time) error {
	_, err := d.open(Policy{}, now, nil)
	return err
}

func (d Dossier) open(p Policy, now time.Time, fresh Lists) (f filed, err error) {
	if max(len(d.Credentials), len(d.Lists), len(d.Witnesses)) > 2*MaxCredentials {
		return f, fmt.Errorf("it has over %d credentials, lists or witnesses", 2*MaxCredentials)
	}
	if f.issuer, err = did.VerifyIdentity([]byte(d.Log), now); err != nil {
		return f, fmt.Errorf("did_log: %w", err)
	}
	if f.head, err = feed.VerifyHead(d.Head, f.issuer, now); err != nil {
		return f, fmt.Errorf("head: %w", err)
	}
	f.lists, f.about = map[string]vc.List{}, map[did.SCID][]Exhibit{}
	for i, data := range d.Lists {
		// A list's age is for the policy to judge, not for the list's own expiry.
		list, err := vc.VerifyList(data, f.issuer, now)
		if err != nil && !errors.Is(err, vc.ErrExpired) {
			return f, fmt.Errorf("status_lists[%d]: %w", i, err)
		}
		f.lists[list.URL] = list
	}
	witnessed := map[did.SCID]time.Time{}
	for i, t := range d.Witnesses {
		witness, at, err := f.hear(t, now)
		if err != nil {
			return f, fmt.Errorf("witnesses[%d]: %w", i, err)
		}
		witnessed[witness] = at
	}
	for i, logged := range d.Credentials {
		subject, e, err := f.exhibit(logged, p, now, fresh)
		if err != nil {
			return f, fmt.Errorf("credentials[%d]: %w", i, err)
		}
		e.Facts.Witnessed = witnessed
		f.about[subject] = append(f.about[subject], e)
	}
	return f, nil
}

// hear returns the witness of a testimony, and the time of the head that it cosigned.
func (f filed) hear(t Testimony, now time.Time) (did.SCID, time.Time, error) {
	witness, err := did.VerifyIdentity([]byte(t.Log), now)
	if err != nil {
		return "", time.Time{}, err
	}
	if witness.SCID == f.issuer.SCID {
		return "", time.Time{}, errors.New("nobody witnesses itself")
	}
	head, err := feed.VerifyHead(t.Head, f.issuer, now)
	if err != nil {
		return "", time.Time{}, err
	}
	return witness.SCID, head.Time, errors.Join(head.VerifyCosignature(t.Cosignature, witness), f.head.VerifyConsistency(head.Checkpoint, t.Path))
}

func (f filed) exhibit(l Logged, p Policy, now time.Time, fresh Lists) (did.SCID, Exhibit, error) {
	c, err := vc.Parse(l.Credential)
	if err != nil {
		return "", Exhibit{}, err
	}
	e := Exhibit{CID: canon.Sum(c.JSON()), Data: c.JSON(), Issuer: f.issuer, Index: l.Index}
	if _, err := c.Verify(f.issuer, &l.Index, now); err != nil && !errors.Is(err, vc.ErrExpired) {
		return "", Exhibit{}, err
	}
	entry, err := feed.ParseEntry([]byte(l.Entry))
	if err != nil || entry.Kind != feed.KindCredential || entry.CID != e.CID ||
		f.head.VerifyInclusion(l.Index, merkle.LeafHash([]byte(l.Entry)), l.Path) != nil {
		return "", Exhibit{}, errors.New("the issuer's feed does not record it")
	}
	e.Facts = ListFacts(c, func(url string) (vc.List, error) {
		if fresh != nil {
			return fresh(url, f.issuer)
		}
		if list, ok := f.lists[url]; ok {
			return list, nil
		}
		return vc.List{}, errors.New("the passport lacks it")
	})
	if age := now.Sub(e.Facts.AsOf); e.Facts.Unknown == "" && age > p.MaxAge() {
		e.Facts.Unknown = fmt.Sprintf("its status lists are %s old, and the policy allows %s: export the passport again, or raise max_age_seconds",
			age.Truncate(time.Second), p.MaxAge())
	}
	return did.SCID(entry.Subject), e, nil
}
