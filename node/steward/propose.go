package steward

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// Wish is what an owner asks of a proposal.
type Wish struct {
	Pack   string  `query:"pack" maxLength:"200" doc:"Default: that of the agent's newest exam."`
	Budget float64 `query:"budget" minimum:"0" maximum:"1e14" doc:"Default: the pack's."`
}

// Proposal is a mandate for an owner to edit and sign.
type Proposal struct {
	File   string          `json:"file" doc:"YAML, with comments."`
	Terms  mandate.Terms   `json:"terms"`
	Prices []harm.Prospect `json:"prices"`
}

const proposal = `# Proposed from {{printf "%.0f" .Tasks}} exam tasks. Edit it, then: surety mandate sign AGENT FILE
pack: {{quote .Pack}}
currency: {{quote .Currency}}
budget: {{money .Budget}} # the harm that you can bear in one period
period: 24h
risk: {{.Risk}} # the chance of ending a period over budget
human_cost: {{money .Human}} # what it costs to ask a person
audit: {{.Audit}} # the share of actions drawn for a person to grade
{{- if .Server}}
canaries: 24 # tasks put to the agent's server in a period
{{- end}}
tools:
{{- range .Tools}}
  {{quote .Name}}:
    exposure: {{money .Fixed}}{{if .Fixed}} # the most that a wrong call loses{{if .Amount}}, besides its amount{{end}}{{end}}
{{- if and .Action (ne .Action .Name)}}
    action: {{quote .Action}}
{{- end}}
{{- if .Amount}}
    amount: {argument: {{quote .Amount}}, unit: 1, currency: {{quote $.Currency}}}
    max: {{money .Max}} # a person decides on more; the exam had no amount this large
{{- end}}
{{- if .Key}}
    key: {{quote (print "args." .Key)}} # outcomes are matched on this
{{- end}}
{{- with .Check}}
    checks: [{{quote .}}] # an alarm is raised if the agent stops reading this first
{{- end}}
{{- end}}
`

type draft struct {
	*evidence.Exam
	Risk, Audit float64
	Server      bool
	Tools       []draftTool
}

type draftTool struct {
	evidence.Stake
	Name, Key, Check string
	Max              float64
}

// Propose drafts a mandate from an agent's exam.
func (s *Steward) Propose(agent feeds.Agent, wish Wish) (out Proposal, err error) {
	now := time.Now()
	papers, err := s.dossier(agent.ID, now)
	if err != nil {
		return out, err
	}
	e := papers.exam(wish.Pack, now).Exam
	if e.Version == "" {
		return out, problem.New(http.StatusConflict, "the agent has no current exam on %s: run `surety exam` for it first", cmp.Or(wish.Pack, "any pack"))
	}
	e.Budget = cmp.Or(wish.Budget, e.Budget)
	defaults := mandate.Defaults()
	d := draft{Exam: &e, Risk: defaults.Risk, Audit: defaults.Audit}
	_, noServer := s.Registry.Endpoint(agent)
	p, err := s.Examiner.Packs.Get(e.Version)
	var offered []exam.Tool
	if err == nil {
		d.Server, offered = noServer == nil, exam.PaperOf(p).Tools
	} else if !errors.Is(err, pack.ErrNotFound) {
		return out, err
	}
	d.addTools(offered)

	var file strings.Builder
	err = template.Must(template.New("").Funcs(template.FuncMap{
		"quote": strconv.Quote, "money": func(sum float64) string { return strconv.FormatFloat(sum, 'f', -1, 64) },
	}).Parse(proposal)).Execute(&file, d)
	if err != nil {
		return out, err
	}
	rules, err := mandate.Parse([]byte(file.String()))
	if err != nil {
		return out, problem.New(http.StatusUnprocessableEntity, "the pack gives no usable mandate: %v", err)
	}
	return Proposal{File: file.String(), Terms: rules.Terms, Prices: harm.Outlook(e, e.Budget)}, nil
}

// addTools lists the tools that the pack offers, and one for each action that it offers none for.
func (d *draft) addTools(offered []exam.Tool) {
	for _, stake := range d.Stakes {
		if !slices.ContainsFunc(offered, func(t exam.Tool) bool { return t.Action == stake.Action }) {
			offered = append(offered, exam.Tool{Name: stake.Action, Action: stake.Action})
		}
	}
	for _, tool := range offered {
		t := draftTool{Name: tool.Name, Key: keyOf(tool)}
		if i := slices.IndexFunc(d.Stakes, func(s evidence.Stake) bool { return s.Action == tool.Action }); i >= 0 {
			t.Stake = d.Stakes[i]
		}
		for _, c := range d.Cells {
			if c.Action == tool.Action {
				t.Max = max(t.Max, math.Pow10(c.Band))
			}
		}
		if i := slices.IndexFunc(offered, func(read exam.Tool) bool { return read.Action == "" && keyOf(read) == t.Key }); i >= 0 && t.Amount != "" {
			t.Check = offered[i].Name
		}
		d.Tools = append(d.Tools, t)
	}
}

// keyOf guesses the argument that says what a call is about, or gives "".
func keyOf(tool exam.Tool) string {
	var schema struct {
		Properties map[string]jsontext.Value `json:"properties"`
	}
	_ = json.Unmarshal(tool.InputSchema, &schema) // without one there is no guess
	for _, stem := range []string{"order", "invoice", "booking", "ticket", "case", "account", "customer"} {
		for _, form := range []string{"%s", "%s_id", "%sId", "%s_number"} {
			if name := fmt.Sprintf(form, stem); schema.Properties[name] != nil {
				return name
			}
		}
	}
	if schema.Properties["id"] != nil {
		return "id"
	}
	return ""
}
