package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Sheet is a passport in words, by this node's policy. It holds only what is public.
type Sheet struct {
	Agent          trust.Subject `json:"agent"`
	trust.Standing `json:",inline"`
	Level          int      `json:"level"`
	Checks         []Check  `json:"checks"`
	Unchecked      []string `json:"unchecked" doc:"The usual checks that it has not had."`
}

// Check is one credential in words.
type Check struct {
	Title   string    `json:"title"`
	Detail  string    `json:"detail,omitzero"`
	Issuer  string    `json:"issuer"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
	Counted bool      `json:"counted"`
	Reason  string    `json:"reason,omitzero" doc:"Why it does not count."`

	usual bool
}

// topic is how one type of credential is told.
type topic struct {
	credentialType, title string
	usual                 bool // its absence is worth saying
	detail                func(credential []byte) string
}

func topics() []topic {
	exam := tell(func(e trust.Exam) string {
		text := fmt.Sprintf("%d of %d tasks right on %s. Harm per action %.2f %s, and at most %.2f at %.3g%% confidence.",
			e.Right, e.Tasks, strings.TrimSuffix(e.PackName+", "+e.Category, ", "), e.Harm.Mean, e.Currency, e.Harm.Upper, 100*e.Confidence)
		if e.OwnerWrote {
			text += " The owner brought the tasks, or may know their answers."
		}
		return text
	})
	return []topic{
		{trust.TypeRegistration, "Registration", false, tell(func(r trust.Registration) string {
			return fmt.Sprintf("The name %s is bound to its key at this issuer.", r.Name)
		})},
		{trust.TypeDomainControl, "Domain", true, tell(func(d trust.DomainControl) string {
			return fmt.Sprintf("Its owner served a challenge at %s.", d.Host)
		})},
		{trust.TypeOwnerVerified, "Owner", true, tell(func(o trust.OwnerVerified) string {
			return fmt.Sprintf("The issuer checked who owns it: %s, %s.", strings.ReplaceAll(o.Kind, "_", " "), o.Country)
		})},
		{trust.TypeScan, "Tool scan", true, tell(func(s trust.Scan) string {
			return fmt.Sprintf("Tools scanned: %d. Findings: %d. Worst verdict: %s.", s.Tools, s.Findings, s.Result)
		})},
		{trust.TypeCapabilities, "Declared tools", false, tell(func(c trust.Capabilities) string {
			return fmt.Sprintf("%d found as declared, %d differing, %d missing and %d not looked at.", len(c.Attested), len(c.Differing), len(c.Missing), len(c.Unattested))
		})},
		{trust.TypeReputation, "Traffic", true, tell(func(r trust.Reputation) string {
			return fmt.Sprintf("%d calls by others, with %d errors.", r.Calls, r.Errors)
		})},
		{trust.TypeEvaluation, "Server test", false, tell(func(e trust.Evaluation) string {
			return fmt.Sprintf("%d of %d tasks passed.", e.Passed, e.Tasks)
		})},
		{trust.TypeExam, "Exam", true, exam},
		{trust.TypeCategoryExam, "Exam on one category", false, exam},
		{trust.TypeDeprecation, "Deprecation", false, func([]byte) string { return "Its owner means to retire it." }},
	}
}

func tell[Claims any](words func(Claims) string) func([]byte) string {
	return func(credential []byte) string {
		var c struct {
			Subject Claims `json:"credentialSubject"`
		}
		if json.Unmarshal(credential, &c) != nil {
			return ""
		}
		return words(c.Subject)
	}
}

func (v *views) sheet(ctx context.Context, ref string) (Sheet, error) {
	agent, facts, err := v.Registry.Find(ref)
	if err != nil || !facts.Listed {
		return Sheet{}, cmp.Or(err, problem.New(http.StatusNotFound, "no feed held here records agent %s", agent.ID))
	}
	report, err := v.Verifier.Verify(ctx, string(agent.ID), nil)
	if err != nil {
		return Sheet{}, err
	}
	s := Sheet{Agent: report.Agent, Standing: report.Standing, Level: report.Level}
	for _, t := range topics() {
		checks, err := v.checks(t, report.Attestations)
		if err != nil {
			return s, err
		}
		if s.Checks = append(s.Checks, checks...); t.usual && len(checks) == 0 {
			s.Unchecked = append(s.Unchecked, t.title)
		}
	}
	return s, nil
}

// checks tells a topic's genuine credentials, newest first. One that does not
// count is told too, with the reason, so that a failed check is never hidden.
func (v *views) checks(t topic, attestations []trust.Attestation) (checks []Check, err error) {
	for _, a := range attestations {
		if a.Type != t.credentialType || a.Status == "" {
			continue
		}
		issuer, _ := did.ParseSCID(a.Issuer) // one of no node has no record here
		credential, err := v.feeds.Record(issuer, a.ID)
		if err != nil {
			return nil, err
		}
		checks = append(checks, Check{
			Title: t.title, Detail: t.detail(credential), Issuer: a.Issuer,
			Issued: a.Issued, Expires: a.Expires, Counted: a.Counted, Reason: a.Reason, usual: t.usual,
		})
	}
	slices.SortStableFunc(checks, func(a, b Check) int { return b.Issued.Compare(a.Issued) })
	return checks, nil
}
