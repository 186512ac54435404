package learner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/vc"
)

// Offer is a recipe that a peer shares.
type Offer struct {
	CID                canon.CID `json:"cid"`
	experience.Subject `json:",inline"`
	Saving             float64       `json:"claimed_saving"`
	Verdict            trial.Verdict `json:"verdict,omitzero" doc:"Of a trial here."`
	Objection          string        `json:"objection,omitzero" doc:"The scanner's. The text is then left out."`
}

// fetch gets offers by CID, and returns those that the peer has signed and not withdrawn.
func (l *Learner) fetch(ctx context.Context, p Peer, logged []experience.Logged) (map[canon.CID]experience.Offer, error) {
	identity, err := l.Issuer.Feeds.Identity(p.ID)
	if identity == nil {
		return nil, err
	}
	var cids []canon.CID
	for _, at := range logged {
		facts, err := l.Issuer.Feeds.Facts(p.ID, at.CID)
		if err != nil {
			return nil, err
		} else if facts.Revoked == nil && !facts.Forked && time.Since(time.Unix(at.Time, 0)) < experience.Validity {
			cids = append(cids, at.CID)
		}
	}
	found, offers := l.Network.Records(ctx, p.ID, p.card.Addrs, cids), map[canon.CID]experience.Offer{}
	if len(found) == 0 && len(cids) > 0 {
		return nil, problem.New(http.StatusBadGateway, "%s does not hand over its offers: it may be down or out of reach", p.ID)
	}
	for _, at := range logged {
		signed, invalid := vc.Verify(found[at.CID], identity, &at.Index, time.Now())
		if invalid != nil {
			continue
		}
		if offer, invalid := vc.Read[experience.Offer](signed); invalid == nil && offer.Subject.Check() == nil {
			offers[at.CID] = offer
		}
	}
	return offers, nil
}

// Offers returns a peer's newest recipes, the greatest claimed saving first.
func (l *Learner) Offers(ctx context.Context, ref string) (list []Offer, err error) {
	ctx, cancel := context.WithTimeout(ctx, peerTime)
	defer cancel()
	p, err := l.peer(ref)
	if err != nil {
		return nil, err
	}
	h, err := l.history(p.ID)
	if err != nil {
		return nil, err
	}
	offers, err := l.fetch(ctx, p, h.Offers[max(0, len(h.Offers)-experience.MaxOffers):])
	for id, o := range offers {
		offer := Offer{CID: id, Subject: o.Subject, Saving: o.Saving, Verdict: p.Verified.Verdicts[o.Recipe.ID()]}
		if objection := o.Recipe.Scan(); objection != nil {
			offer.Objection, offer.Recipe.Text = objection.Error(), ""
		}
		list = append(list, offer)
	}
	slices.SortFunc(list, func(a, b Offer) int { return cmp.Or(cmp.Compare(b.Saving, a.Saving), cmp.Compare(a.CID, b.CID)) })
	return list, err
}

// vet returns a peer's offer if it is worth a trial.
func (l *Learner) vet(ctx context.Context, ref string, id canon.CID) (offer experience.Offer, source experience.Source, err error) {
	ctx, cancel := context.WithTimeout(ctx, peerTime)
	defer cancel()
	p, err := l.peer(ref)
	if err != nil {
		return offer, source, err
	}
	refuse := func(reason any) error { return problem.Invalid("offer", "not tried: %.300v", reason) }
	if source = (experience.Source{Peer: p.ID, Offer: id}); p.Standing < 0 {
		return offer, source, refuse(p.Verified.Lie)
	}
	h, err := l.history(p.ID)
	if err != nil {
		return offer, source, err
	}
	at := slices.IndexFunc(h.Offers, func(o experience.Logged) bool { return o.CID == id })
	if at < 0 {
		return offer, source, refuse("the peer's feed has no such offer")
	}
	offers, err := l.fetch(ctx, p, h.Offers[at:at+1])
	offer, found := offers[id]
	if !found {
		return offer, source, cmp.Or(err, refuse("it is withdrawn, expired or badly signed"))
	}
	proof, err := l.evidence(p.ID, &h.History, offer.Evidence)
	if err != nil {
		return offer, source, err
	}
	objection := offer.Check(proof, l.opener(ctx, p))
	if errors.Is(objection, experience.ErrLie) {
		_, err = l.notePeer(p.ID, func(v *experience.Peer) { v.Note(objection, time.Now().UTC()) })
	}
	if objection != nil {
		err = cmp.Or(err, refuse(objection))
	}
	return offer, source, err
}
