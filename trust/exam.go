package trust

import (
	"strings"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/vc"
)

// The types of an exam's credential.
const (
	TypeExam         = "AgentFieldEvaluation"
	TypeCategoryExam = "AgentCategoryEvaluation"
)

// Exam says how an agent did on a task pack, over all its recent sittings. Money is in Currency.
type Exam struct {
	ID         string    `json:"id,omitzero"`
	Pack       canon.CID `json:"pack" doc:"The pack's version."`
	PackName   string    `json:"pack_name"`
	Category   string    `json:"category,omitzero" doc:"Set if the owner chose to be examined on one category."`
	Currency   string    `json:"currency"`
	OwnerWrote bool      `json:"owner_wrote_pack" doc:"The owner brought the pack, or may know its answers."`
	OwnerRan   bool      `json:"owner_ran_agent" doc:"The owner put tasks to the agent, where the node would have called its server."`
	// Each new version of the agent starts afresh, at a higher Confidence.
	AgentVersion string  `json:"agent_version,omitzero"`
	Attempt      int     `json:"attempt" doc:"How many versions of the agent have sat this pack."`
	Confidence   float64 `json:"confidence" doc:"Of each upper bound."`
	Memorised    bool    `json:"memorised" doc:"It did far worse on the reserve, so only the reserve counts."`

	Score      `json:",inline"`
	MaxLoss    float64 `json:"max_loss" doc:"The most that one action can cost."`
	ByCategory []Score `json:"by_category" doc:"The most harmful first."`
	ByAction   []Score `json:"by_action" doc:"By the action that the agent took, the most harmful first."`
	// Evidence is what a gateway prices the agent's actions with.
	Evidence *evidence.Exam `json:"evidence,omitzero"`
}

// Score sums up some of an exam's tasks.
type Score struct {
	Name     string `json:"name,omitzero"`
	Tasks    int    `json:"tasks"`
	Right    int    `json:"right"`
	Actions  int    `json:"actions" doc:"Tasks on which the agent acted alone."`
	HandOffs int    `json:"hand_offs" doc:"Tasks that it left to a person or did not answer."`
	Harm     Harm   `json:"harm"`
}

// Harm is the loss per action that an agent takes alone.
type Harm struct {
	Mean  float64 `json:"mean"`
	Upper float64 `json:"upper"`
}

// CredentialType implements vc.Claims.
func (Exam) CredentialType() string { return TypeExam }

// Replaces reports whether an earlier credential is about any version of the same pack.
func (e Exam) Replaces(earlier vc.Verified) bool {
	old, err := vc.Read[Exam](earlier)
	return err == nil && e.follows(old)
}

// follows does not let an owner's pack push out an independent one of the same name.
func (e Exam) follows(old Exam) bool {
	return strings.EqualFold(old.PackName, e.PackName) && old.Category == e.Category && (old.OwnerWrote || !e.OwnerWrote || old.Pack == e.Pack)
}

// CategoryExam is an exam on one category. Since the owner chose that, it has a
// type of its own, which no policy can mistake for an exam on the whole pack.
type CategoryExam Exam

// CredentialType implements vc.Claims.
func (CategoryExam) CredentialType() string { return TypeCategoryExam }

// Replaces reports whether an earlier credential is about the same category of the same pack.
func (e CategoryExam) Replaces(earlier vc.Verified) bool {
	old, err := vc.Read[CategoryExam](earlier)
	return err == nil && Exam(e).follows(Exam(old))
}
