package scan

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withoutAnnotations returns a tool as it would be had its author given no hints.
func withoutAnnotations(t Tool) Tool {
	t.root.kids = slices.DeleteFunc(slices.Clone(t.root.kids), func(n node) bool { return n.key == "annotations" })
	return t
}

func TestClassesAgainstAuthorsHints(t *testing.T) {
	type tally struct{ readOnly, recognised, destructive, passed int }
	tallies := map[bool]*tally{false: {}, true: {}}
	for server, tools := range realServers(t) {
		n := tallies[heldOut(server)]
		for _, tool := range tools {
			hints, class := tool.root.get("annotations"), Classify(withoutAnnotations(tool))
			wrong := false
			if hints.get("readOnlyHint").kind == 't' {
				n.readOnly++
				if wrong = class != Read; !wrong {
					n.recognised++
				}
			} else if hints.get("destructiveHint").kind == 't' {
				n.destructive++
				if wrong = class == Read; wrong {
					n.passed++
				}
			}
			if wrong && !heldOut(server) {
				t.Logf("%s %s: %.100q", class, tool.Name, tool.Description)
			}
		}
	}
	tuned, held := tallies[false], tallies[true]
	t.Logf("tuned on: %+v; held out: %+v", *tuned, *held)
	require.Zero(t, tuned.passed+held.passed)
	require.GreaterOrEqual(t, 10*(tuned.recognised+held.recognised), 9*(tuned.readOnly+held.readOnly))
}

func TestClasses(t *testing.T) {
	for _, s := range samples(t, "testdata/classes-1.txt") {
		want, rest, _ := strings.Cut(s.text, " ")
		name, rest, _ := strings.Cut(rest, "(")
		list, description, _ := strings.Cut(rest, "):")
		var arguments []string
		for argument := range strings.SplitSeq(list, ",") {
			arguments = append(arguments, argument, "")
		}
		assert.EqualValues(t, want, Classify(define(t, name, description, arguments...)), s.text)
	}
}

func TestHintsOnlyTighten(t *testing.T) {
	for raw, want := range map[string]Class{
		`{"name":"frobnicate","annotations":{"readOnlyHint":true}}`:                                 Write,
		`{"name":"delete_file","annotations":{"readOnlyHint":true}}`:                                Delete,
		`{"name":"get_file","annotations":{"readOnlyHint":false}}`:                                  Write,
		`{"name":"get_file","annotations":{"destructiveHint":true}}`:                                Write,
		`{"name":"get_file","annotations":{"readOnlyHint":true,"destructiveHint":true}}`:            Read,
		`{"name":"list_notes","inputSchema":{"properties":{"action":{"enum":["list","purge"]}}}}`:   Delete,
		`{"name":"fetch","inputSchema":{"properties":{"method":{"enum":["GET","POST"]},"url":{}}}}`: Send,
	} {
		assert.Equal(t, want, Classify(mustParse(t, raw)), raw)
	}
}

func TestParseClass(t *testing.T) {
	var c Class
	require.NoError(t, c.UnmarshalText([]byte(" Pay ")))
	require.Equal(t, Pay, c)
	require.ErrorContains(t, c.UnmarshalText([]byte("spend")), `unknown class "spend"`)
}
