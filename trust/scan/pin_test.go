package scan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestReorderingIsNoChange(t *testing.T) {
	pins := map[string]bool{}
	rapid.Check(t, func(rt *rapid.T) {
		shuffled := func(open, end string, items ...string) string {
			return open + strings.Join(rapid.Permutation(items).Draw(rt, "order"), " ,\n") + end
		}
		mode := shuffled("{", "}", `"enum":`+shuffled("[", "]", `"a"`, `"b"`, `3`), `"type":`+shuffled("[", "]", `"string"`, `"null"`))
		size := `{"anyOf":` + shuffled("[", "]", `{"maximum":`+rapid.SampledFrom([]string{"100", "1e2", "100.0"}).Draw(rt, "number")+`}`, `{"const":"\u0061"}`) + `}`
		schema := shuffled("{", "}", `"required":`+shuffled("[", "]", `"mode"`, `"size"`), `"properties":`+shuffled("{", "}", `"mode":`+mode, `"size":`+size))
		meta := fmt.Sprintf(`"_meta":{"pid":%d}`, rapid.Int().Draw(rt, "pid"))
		tools := []Tool{mustParse(t, shuffled("{", "}", `"name":"a"`, `"inputSchema":`+schema, meta)), mustParse(t, `{"name":"b"}`)}
		pins[Fingerprint(rapid.Permutation(tools).Draw(rt, "tools"))] = true
	})
	require.Len(t, pins, 1)
}

func TestEveryChangeIsOne(t *testing.T) {
	seen := map[string]string{}
	for _, member := range []string{
		`"description":"a"`, `"description":"a "`, `"description":"a\u200b"`, `"title":"a"`,
		`"annotations":{"readOnlyHint":true}`, `"annotations":{"readOnlyHint":"true"}`, `"x-new":null`,
		`"inputSchema":{"default":[1,2]}`, `"inputSchema":{"default":[2,1]}`,
		`"inputSchema":{"prefixItems":[1,2]}`, `"inputSchema":{"prefixItems":[2,1]}`,
		`"inputSchema":{"default":{"required":[1,2]}}`, `"inputSchema":{"default":{"required":[2,1]}}`,
		`"inputSchema":{"const":9007199254740992}`, `"inputSchema":{"const":9007199254740993}`,
	} {
		pin := mustParse(t, `{"name":"a",`+member+`}`).Fingerprint()
		require.NotContains(t, seen, pin, member)
		seen[pin] = member
	}
}

// A change here would put every approved tool up for review, unless PinVersion changes with it.
func TestTheCanonicalFormIsStable(t *testing.T) {
	tool := mustParse(t, `{"name":"a","inputSchema":{"required":["y","x"],"minimum":1.50},"icons":[]}`)
	require.Equal(t, `{"inputSchema":{"minimum":1.5,"required":["x","y"]},"name":"a"}`, string(tool.Canonical()))
	require.Regexp(t, `^v1:[0-9a-f]{64}$`, tool.Fingerprint())
}
