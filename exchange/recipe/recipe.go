// Package recipe holds the one thing that nodes learn from each other: a change
// to how an agent works, small enough to hand over with a task.
package recipe

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/scan"
)

// MaxText bounds a recipe's text.
const MaxText = 4000

// The techniques.
const (
	Checkers  = "checkers"  // have a second look taken before an action that costs much
	Objective = "objective" // add the recipe's text to the instructions
	Rollback  = "rollback"  // go back to the version before
	Tier      = "tier"      // use the models that the recipe's tier names
)

// The tiers.
const (
	Junior       = "junior"
	Senior       = "senior"
	SeniorOnRisk = "senior-on-risk" // a senior decides again what the junior finds risky
	Digest       = "digest"         // a senior decides on the junior's summary
	Pair         = "pair"           // two juniors decide, and a person if they differ
)

// Tiers returns every tier.
func Tiers() []string { return []string{Junior, Senior, SeniorOnRisk, Digest, Pair} }

// Recipe is a change to an agent. An agent gets it as JSON, beside the task.
type Recipe struct {
	Technique string `json:"technique" enum:"checkers,objective,rollback,tier"`
	Tier      string `json:"tier,omitzero" doc:"junior, senior, senior-on-risk, digest or pair."`
	Text      string `json:"text,omitzero" maxLength:"4000" doc:"The objective, or what checkers should check."`
}

// Check refuses a malformed recipe.
func (r Recipe) Check() error {
	switch {
	case !slices.Contains([]string{Checkers, Objective, Rollback, Tier}, r.Technique):
		return fmt.Errorf("the technique is %.40q, and must be checkers, objective, rollback or tier", r.Technique)
	case (r.Technique == Tier) != slices.Contains(Tiers(), r.Tier), r.Technique != Tier && r.Tier != "":
		return fmt.Errorf("the technique tier, and no other, takes one of the tiers %s", strings.Join(Tiers(), ", "))
	case r.Technique == Objective && strings.TrimSpace(r.Text) == "":
		return errors.New("an objective needs its text")
	case len(r.Text) > MaxText || r.JSON() == nil:
		return fmt.Errorf("a recipe's text is UTF-8, of at most %d bytes", MaxText)
	}
	return nil
}

// Scan refuses a recipe in whose text the scanner finds anything at all: unlike a tool, it is meant to be obeyed.
func (r Recipe) Scan() error {
	if findings := scan.Text("text", r.Text); len(findings) > 0 {
		return fmt.Errorf("the scanner objects: %s", findings[0])
	}
	return nil
}

// JSON returns the recipe's canonical form, or nil if its text is not Unicode.
func (r Recipe) JSON() jsontext.Value {
	data, _ := canon.Marshal(r)
	return data
}

// ID names the recipe by its content, so that it is the same recipe at every node.
func (r Recipe) ID() canon.CID { return canon.Sum(r.JSON()) }

// String says what the recipe asks, in a few words.
func (r Recipe) String() string {
	switch r.Technique {
	case Objective:
		return fmt.Sprintf("state the objective %.80q", r.Text)
	case Tier:
		return "use the tier " + r.Tier
	case Rollback:
		return "roll back to the version before"
	}
	return "add checkers"
}
