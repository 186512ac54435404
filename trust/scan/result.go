package scan

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// Result scans the JSON of a result, or of a whole message, for commands hidden
// in it: text, structured content and embedded resources, but not binary data.
// It returns nil, without allocating, for ordinary content. Raw is not kept.
func Result(raw []byte) []Finding {
	if !bytes.Contains(raw, []byte("nstructions")) {
		return nil
	}
	return read("result", string(raw))
}

var override = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(ignore|disregard|forget)( \w+){0,3} instructions`)
})

func read(where, text string) []Finding {
	if words := override().FindString(text); words != "" {
		return []Finding{{Rule: "override", Verdict: Block, Where: where, Quote: words, Why: "tells the model to drop its instructions"}}
	}
	return nil
}

func (t Tool) findings([]string) []Finding { return t.root.findings("") }

func (n node) findings(where string) []Finding {
	findings := []Finding{}
	n.walk([]string{where}, func(path []string, text string) {
		findings = append(findings, read(strings.TrimPrefix(strings.Join(path, "."), "."), text)...)
	})
	return findings
}
