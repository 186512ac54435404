package experience

import (
	"errors"
	"fmt"
	"slices"

	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/trust/canon"
)

// Offer is a recipe that a node shares: the subject of a credential about the
// node, which it revokes to withdraw the recipe. It holds nothing of any task.
type Offer struct {
	ID       string `json:"id"`
	Subject  `json:",inline"`
	Saving   float64     `json:"saving" doc:"The share of the cost, as the node claims."`
	Tag      string      `json:"tag" doc:"Ties the evidence to this recipe."`
	Evidence []canon.CID `json:"evidence" doc:"Assignments in the node's feed."`
}

// CredentialType implements vc.Claims.
func (Offer) CredentialType() string { return "SharedRecipe" }

// Check refuses an offer that is not worth a trial: one that is malformed, hides
// instructions, or lacks controlled evidence that the peer's feed bears out.
func (o Offer) Check(h *History, ask Opener) error {
	if err := o.Subject.Check(); err != nil {
		return err
	} else if err := o.Recipe.Scan(); err != nil {
		return err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(o.Evidence)))
	if len(ids) > maxEvidence {
		return fmt.Errorf("it names more than %d assignments", maxEvidence)
	}
	if !h.Settled(ids) {
		return lie("its evidence is not in its feed")
	}
	openings, err := h.open(ids, ask)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(openings, func(x Opening) bool { return x.Assignment.Subject != o.tagged(o.Tag) }) {
		return lie("its evidence is about another recipe")
	}
	if r := Tally(0, 0, openings); r.Accepted == 0 && (min(r.Treated, r.Controls) < 3 || r.Score <= 0) {
		return errors.New("it has no controlled evidence of a gain")
	}
	return nil
}

// Verdict is what a node's own trial made of a peer's offer. The node signs and
// publishes it, and no other node takes it on trust.
type Verdict struct {
	ID         string `json:"id"`
	Source     `json:",inline"`
	Recipe     canon.CID     `json:"recipe"`
	Assignment canon.CID     `json:"assignment"`
	Verdict    trial.Verdict `json:"verdict"`
	Tasks      int           `json:"tasks"`
	Gain       float64       `json:"gain"`
	Alpha      float64       `json:"alpha"`
}

// CredentialType implements vc.Claims.
func (Verdict) CredentialType() string { return "RecipeVerdict" }
