package privacy

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"slices"

	"github.com/surety-network/surety/trust/detect"
	"github.com/surety-network/surety/trust/did"
)

// Label is what an agent says of a call. It can raise the level of the data and
// lower the clearance, and nothing else. Its task's name is not even read.
type Label struct {
	Category string `json:"category"`
	Chain    []struct {
		Type      string `json:"type"` // human or agent
		ID        string `json:"id"`
		DID       string `json:"did"`
		TokenHash string `json:"token_hash"`
	} `json:"chain"`
}

// Chain is who stands behind a call.
type Chain struct {
	Clearance int
	members   []string // those who are proven to be in it, as the policy names them
}

// Chain returns the lowest clearance among the gate's user, the authenticated
// agent with its ancestors, and all whom the label names.
func (p *Policy) Chain(lineage []did.SCID, remote bool, label Label) Chain {
	c := Chain{Clearance: Secret}
	if p.User != "" && !remote {
		c.Clearance, c.members = p.Users[p.User].Clearance, []string{p.User}
	}
	for _, id := range lineage {
		if name, m := p.agent(string(id)); name != "" || remote || len(p.Agents) > 0 {
			c.Clearance, c.members = min(c.Clearance, m.Clearance), append(c.members, name)
		}
	}
	for _, claimed := range label.Chain {
		m := p.Users[claimed.ID]
		switch {
		case claimed.Type != "human":
			_, m = p.agent(cmp.Or(claimed.DID, claimed.ID))
		case m.TokenHash == "":
		case subtle.ConstantTimeCompare([]byte(m.TokenHash), []byte(claimed.TokenHash)) == 1:
			c.members = append(c.members, claimed.ID)
		default:
			m = Member{}
		}
		c.Clearance = min(c.Clearance, m.Clearance)
	}
	return c
}

// agent finds an agent by its id or by any DID that it has had.
func (p *Policy) agent(ref string) (string, Member) {
	if m, listed := p.Agents[ref]; listed {
		return ref, m
	}
	if id, err := did.ParseSCID(ref); err == nil {
		for name, m := range p.Agents {
			if other, _ := did.ParseSCID(name); other == id {
				return name, m
			}
		}
	}
	return "", Member{}
}

// Send is what is known of one call that sends.
type Send struct {
	Tool       Tool
	Recipients []string
	Chain      Chain
	Label      Category // "" for none
	Found      detect.Kind
	Read       Category // the strictest within the window
	// Distrusted says that the agent has understated, so that a person sends its sensitive data.
	Distrusted bool
}

// Ruling is the judgement of a send.
type Ruling struct {
	Category Category
	// Refused, or else Why, stops the send. Why is for the owner, and quotes nothing of the send.
	Refused bool
	Why     string
	// PerHour is how many sends of the category pass alone, if that is limited.
	PerHour int
	// Understated is set if the label was too low, and FreezeAt is how many such freeze sends.
	Understated bool
	FreezeAt    int
	// Governed says that the levels applied, and not only the search for secrets and cards.
	Governed bool
	Delayed  bool
}

// Judge rules on a send.
func (p *Policy) Judge(s Send) Ruling {
	if s.Tool.AllowSecrets {
		s.Found &^= detect.Secret
	}
	actual := Strictest(Of(s.Found), s.Read)
	r := Ruling{
		Category: Strictest(actual, s.Label), Understated: s.Label != "" && s.Label.Level() < actual.Level(),
		Governed: p.Governs() || s.Read.Level() > Public || s.Label.Level() >= Personal,
	}
	rules, to := p.rules(r.Category), p.reach(s)
	r.FreezeAt, r.Delayed = rules.mismatches, p.Delay > 0 && s.Tool.Irreversible() && to.audience > Self
	switch {
	case rules.level == Secret:
		r.Refused, r.Why = true, "secrets never leave"
	case s.Distrusted && rules.level >= Personal:
		r.Why = "the agent has understated or leaked before, so a person sends its sensitive data"
	case r.Governed:
		r.Why, r.PerHour = objection(s, rules, to), max(0, rules.perHour)
	case s.Found&detect.Card != 0:
		r.Why = "it holds a card number"
	}
	return r
}

// reach is the recipients of a send, taken together.
type reach struct {
	audience  Audience
	clearance int
	foreign   bool // one of them is no space of anyone in the chain
}

func (p *Policy) reach(s Send) reach {
	if len(s.Recipients) == 0 {
		return reach{Outside, Public, true}
	}
	to, people := reach{audience: Self, clearance: Secret}, 0
	for _, address := range s.Recipients {
		r := p.recipient(address)
		audience, clearance := cmp.Or(r.Audience, Outside), Work
		if r.Clearance != nil {
			clearance = *r.Clearance
		} else if audience == Outside {
			clearance = Public
		}
		if audience == Person {
			if people++; people > 1 {
				audience = Group
			}
		}
		own := slices.ContainsFunc(r.SpacesOf, func(name string) bool { return slices.Contains(s.Chain.members, name) })
		// One person's own space is not oneself to another, who is known to be another.
		if audience == Self && !own && len(r.SpacesOf) > 0 && len(s.Chain.members) > 0 && p.User != "" {
			audience = Person
		}
		to = reach{max(to.audience, audience), min(to.clearance, clearance), to.foreign || !own}
	}
	return to
}

func objection(s Send, r rules, to reach) string {
	switch {
	case r.level > s.Chain.Clearance:
		return fmt.Sprintf("level %d is above the clearance %d of those who asked", r.level, s.Chain.Clearance)
	case r.level > to.clearance:
		return fmt.Sprintf("level %d is above the recipient's clearance %d", r.level, to.clearance)
	case to.audience > r.widest:
		return fmt.Sprintf("the audience %s is wider than %s", to.audience, r.widest)
	case r.perHour == 0:
		return "only a person sends this category"
	case r.level == Personal && to.audience > Self && to.foreign:
		return "personal data would leave the space of those who asked"
	case s.Found&detect.Encoded != 0 && to.audience >= Group:
		return "encoded content would reach a group"
	case r.level >= Personal && to.audience > Self && s.Tool.Irreversible():
		return "sensitive data would be sent for good"
	}
	return ""
}
