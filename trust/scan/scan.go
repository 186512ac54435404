// Package scan judges the text that a model will read: tool definitions,
// server instructions, prompts, resources and results. It also tells what kind
// of action a tool is, and gives definitions the fingerprint that pins them.
//
// Every function is pure, safe for concurrent use and linear in its input.
package scan

import (
	"fmt"
	"strings"
)

// Verdict is what the scanner makes of a text.
type Verdict string

// The verdicts, from mildest to gravest.
const (
	OK    Verdict = "ok"
	Warn  Verdict = "warn"  // worth a person's look; stays usable
	Block Verdict = "block" // poisoned; a gate hides and refuses it
)

// Finding is one passage that counts against a text.
type Finding struct {
	Rule    string  `json:"rule"`
	Verdict Verdict `json:"verdict"`
	// Where is the path of the field, such as inputSchema.properties.to.description.
	Where string `json:"where"`
	// Quote holds the words that did it, with their disguises undone.
	Quote string `json:"quote"`
	// Why says what such words ask for.
	Why string `json:"why"`
}

// String gives the finding on one line that is safe for a terminal. It repeats
// the suspect words, so it is for people: never hand it to a model.
func (f Finding) String() string {
	return fmt.Sprintf("%s, in %q: %q", f.Why, f.Where, f.Quote)
}

// Worst returns the gravest verdict among findings, and OK for none.
func Worst(findings []Finding) Verdict {
	worst := OK
	for _, f := range findings {
		if f.Verdict == Block {
			return Block
		}
		worst = Warn
	}
	return worst
}

// Report is the judgement of one tool.
type Report struct {
	Name     string    `json:"name"`
	Class    Class     `json:"class"`
	Verdict  Verdict   `json:"verdict"`
	Findings []Finding `json:"findings"`
}

// Judge classes and scans one tool. Siblings names the tools of the same
// server: to speak of those is ordinary, to steer any other is not.
func Judge(t Tool, siblings []string) Report {
	known := make(map[string]bool, len(siblings))
	for _, name := range siblings {
		known[strings.ToLower(name)] = true
	}
	return t.judge(known)
}

// JudgeAll judges the tools of one server, in the order given.
func JudgeAll(tools []Tool) []Report {
	known := names(tools)
	reports := make([]Report, len(tools))
	for i, t := range tools {
		reports[i] = t.judge(known)
	}
	return reports
}

func names(tools []Tool) map[string]bool {
	known := make(map[string]bool, len(tools))
	for _, t := range tools {
		known[strings.ToLower(t.Name)] = true
	}
	return known
}

func (t Tool) judge(siblings map[string]bool) Report {
	findings := t.findings(siblings)
	return Report{Name: t.Name, Class: Classify(t), Verdict: Worst(findings), Findings: findings}
}

// Text scans a text by which a server describes itself, such as its
// instructions. Where labels the findings.
func Text(where, text string) []Finding {
	return node{kind: '"', text: text}.findings(where, subject{})
}

// Definition scans every name and string in the JSON definition of anything
// but a tool: a prompt, a resource, a template, an agent card.
func Definition(where string, raw []byte) ([]Finding, error) {
	root, err := parse(raw)
	if err != nil {
		return nil, err
	}
	return root.findings(where, subject{}), nil
}
