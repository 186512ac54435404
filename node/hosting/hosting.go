// Package hosting answers the gateway's questions about callers and about the
// node's own agents, and tests those agents through it.
package hosting

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Callers implements expose.Agents.
type Callers struct {
	Verifier *verifier.Verifier
	Registry *registry.Registry
	// Policy is the operator's, as written.
	Policy trust.Policy
	// Reserve is given the issuers that grants name.
	Reserve func([]did.SCID) error
}

// Changed implements expose.Agents.
func (c Callers) Changed() <-chan struct{} { return c.Registry.Issuer.Feeds.Changed() }

// Find implements expose.Agents.
func (c Callers) Find(id did.SCID) (admit.Agent, error) {
	agent, standing, err := c.Verifier.Standing(id)
	if err == nil && agent.KeyID == "" {
		err = admit.ErrUnknown
	}
	return admit.Agent{
		ID: id, DID: agent.DID, Name: agent.Name, Issuer: agent.Issuer, IssuerDID: c.Verifier.Subject(agent).Issuer,
		KeyID: agent.KeyID, Key: agent.Key, Standing: standing, Ancestors: agent.Ancestors,
	}, err
}

// Judge implements expose.Agents. Unless the policy names whom it trusts, the
// issuer that a grant names is believed about its own agents.
func (c Callers) Judge(ctx context.Context, a admit.Agent, g admit.Grant) (trust.Verdict, error) {
	p := c.Policy
	if p.TrustedIssuers == nil && g.Issuer != "" {
		p.TrustedIssuers = trust.Trusting(string(c.Registry.Issuer.Feeds.Self()), g.Issuer).TrustedIssuers
	}
	report, err := c.Verifier.Verify(ctx, string(a.ID), &p)
	return report.Verdict, err
}

// Granted implements expose.Agents.
func (c Callers) Granted(grants []admit.Grant) error {
	var issuers []did.SCID
	for _, g := range grants {
		if g.Issuer != "" {
			issuers = append(issuers, g.To())
		} else if agent, _, err := c.Registry.Issuer.Feeds.Agent(g.To()); err != nil {
			return err
		} else if agent.Issuer != "" {
			issuers = append(issuers, agent.Issuer)
		}
	}
	return c.Reserve(issuers)
}

// Host implements expose.Host.
type Host struct {
	*registry.Registry
	Log *slog.Logger
}

// Hosts implements expose.Host.
func (h Host) Hosts(agent admit.Agent) bool { return agent.Issuer == h.Issuer.Feeds.Self() }

// Server implements expose.Host.
func (h Host) Server(id did.SCID) (hosted expose.Hosted, err error) {
	agent, _, err := h.Own(string(id))
	if err == nil {
		hosted, err = h.Hosted(agent)
	}
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		err = admit.Refuse(admit.Withheld, "the agent that you call is not served: %v", known)
	}
	return hosted, err
}

// Counter implements expose.Host.
func (h Host) Counter(id, caller did.SCID) func(time.Duration, bool) {
	related, err := h.Related(id, caller)
	if err != nil {
		h.Log.Warn("a caller's calls do not count towards a reputation", "agent", id, "cause", err)
	}
	return func(latency time.Duration, failed bool) {
		h.Count(id, registry.Call{Latency: latency, Failed: failed, Counts: !related && err == nil})
	}
}

// IsTester implements expose.Host.
func (h Host) IsTester(caller did.SCID) bool {
	tester, _, err := h.Find(registry.TesterName)
	return err == nil && tester.ID == caller
}
