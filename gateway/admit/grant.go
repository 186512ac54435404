package admit

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Everything stands, among a grant's tools, for all tools, resources and prompts.
const Everything = "*"

// Grant lets one agent, or each agent of one issuer, use a server. An agent's
// own grant takes the place of its issuer's.
type Grant struct {
	Server  string   `json:"server"`
	Issuer  string   `json:"issuer,omitzero" doc:"DID or id of the node whose agents are let in. Give this or agent."`
	Agent   string   `json:"agent,omitzero" doc:"DID or id of the one agent that is let in."`
	Tools   []string `json:"tools" doc:"Names of tools, or * for all tools, resources and prompts."`
	Level   int      `json:"level,omitzero" doc:"The least level that a caller must have."`
	ByLevel []Quota  `json:"level_quotas,omitempty" doc:"In place of quota: one for each of the levels 0 to 3."`
	Quota   Quota    `json:"quota,omitzero" doc:"Tool calls of each agent, as in 100/hour."`
	Total   Quota    `json:"total_quota,omitzero" doc:"Tool calls of all these agents together."`
}

// To returns the issuer or the agent.
func (g Grant) To() did.SCID {
	scid, _ := did.ParseSCID(g.Issuer + g.Agent) // Check has seen that one is set
	return scid
}

// All reports whether g grants Everything.
func (g Grant) All() bool { return slices.Contains(g.Tools, Everything) }

// QuotaAt returns the quota of one agent of a level.
func (g Grant) QuotaAt(level int) Quota {
	if g.ByLevel != nil {
		return g.ByLevel[level]
	}
	return g.Quota
}

// WithDefaultQuotas gives a grant that sets none the quotas that protect the server of a node's agent.
func (g Grant) WithDefaultQuotas() Grant {
	if g.ByLevel == nil && g.Quota == (Quota{}) {
		g.ByLevel = []Quota{{60, time.Minute}, {300, time.Minute}, {1200, time.Minute}, {6000, time.Minute}}
	}
	return g
}

// Check reports the first part of g that cannot be used.
func (g Grant) Check() error {
	if (g.Issuer == "") == (g.Agent == "") {
		return errors.New("a grant names either an issuer or an agent")
	}
	if err := checkIdentity(g.Issuer + g.Agent); err != nil {
		return err
	}
	if g.Level < 0 || g.Level > trust.MaxLevel {
		return fmt.Errorf("a level is from 0 to %d", trust.MaxLevel)
	}
	if g.ByLevel != nil && (len(g.ByLevel) != trust.MaxLevel+1 || g.Quota != Quota{}) {
		return fmt.Errorf("give either one quota, or %d by level", trust.MaxLevel+1)
	}
	if len(g.Tools) == 0 || len(g.Tools) > MaxTools {
		return fmt.Errorf("a grant names 1 to %d tools, or %s for all", MaxTools, Everything)
	}
	if slices.ContainsFunc(g.Tools, func(name string) bool { return name == "" || len(name) > maxText }) {
		return fmt.Errorf("a tool's name has 1 to %d bytes", maxText)
	}
	return nil
}

// Block keeps an agent, or every agent of an issuer, out of all of a node's servers.
type Block struct {
	Subject string    `json:"subject" doc:"DID or id of an agent or a node."`
	Reason  string    `json:"reason,omitzero" doc:"For the operator's records. The caller is not told."`
	Since   time.Time `json:"since,omitzero" readOnly:"true"`
}

// Check reports the first part of b that cannot be used.
func (b Block) Check() error {
	if len(b.Reason) > maxText {
		return fmt.Errorf("a reason has at most %d bytes", maxText)
	}
	return checkIdentity(b.Subject)
}

func checkIdentity(ref string) error {
	if len(ref) > 4*maxText {
		return fmt.Errorf("a DID has at most %d bytes", 4*maxText)
	}
	_, err := did.ParseSCID(ref)
	return err
}
