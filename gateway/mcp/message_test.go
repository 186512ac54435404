package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
)

func parse(t testing.TB, text string) *mcp.Message {
	t.Helper()
	m, err := mcp.Parse([]byte(text))
	require.NoError(t, err)
	return m
}

func call(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + params + `}`
}

func TestParseFindsMembers(t *testing.T) {
	m := parse(t, call("{\r\n"+`"n\u0061me":"s\u0065nd","arguments":{"to":1.50},"_meta":{"`+mcp.MetaVersion+`":"2026-07-28"},"new":[]}`))
	require.True(t, m.IsRequest())
	require.Equal(t, []string{"7", "send", `{"to":1.50}`, mcp.Modern}, []string{string(m.ID), m.Name, string(m.Arguments), m.Version()})
	require.Equal(t, 1, strings.Count(string(m.Line()), "\n"))
	require.NotContains(t, string(m.Line()), "\r")

	m = parse(t, `{"result":{"isError":true,"task":{"taskId":"t"}},"error":null,"id":"a","jsonrpc":"2.0"}`)
	require.True(t, m.IsResponse() && m.IsError)
	require.Equal(t, "t", m.Task)
	require.NoError(t, m.Err())
}

func TestParseRefuses(t *testing.T) {
	var many strings.Builder
	for i := range 40 {
		fmt.Fprintf(&many, `"k%d":0,`, i)
	}
	for _, tc := range [][2]string{
		{call(`{"name":"read","name":"delete"}`), `duplicate key "name"`},
		{call(`{"name":"read","n\u0061me":"delete"}`), `duplicate key "name"`},
		{call(`{"name":"a","arguments":{"x":[{"k":1,"k":2}]}}`), `duplicate key "k"`},
		{call(`{"name":"read","Name":"delete"}`), "differ only in case"},
		{call(`{"name":"a","arguments":{"amount":1,"AMOUNT":9}}`), "differ only in case"},
		{call(`{"name":"a","arguments":{` + many.String() + `"\u212a7":9}}`), "differ only in case"},
		{call(`{"name":"a","argumentſ":{}}`), `must be spelled "arguments"`},
		{call(`{"name":"read\u0000"}`), "without NUL"},
		{call(`{"name":"read\ud800"}`), "valid Unicode"},
		{call(`{"name":["delete"]}`), "must be a string"},
		{call(`["delete"]`), "params must be an object"},
		{call(`{"name":"a` + "\xff" + `"}`), "invalid UTF-8"},
		{call(`{"a":` + strings.Repeat("[", mcp.MaxDepth) + strings.Repeat("]", mcp.MaxDepth) + `}`), "nested"},
		{call(`{}`) + call(`{}`), "unexpected '{'"},
		{`{"jsonrpc":"2.0","id":1,"METHOD":"tools/call","result":{}}`, `must be spelled "method"`},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","result":{}}`, "cannot have a result"},
		{`{"jsonrpc":"2.0","id":1,"result":{},"error":{}}`, "exactly one"},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, "cannot be null"},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "string or a number"},
		{`{"id":1,"method":"ping"}`, "jsonrpc"},
		{`"ping"`, "JSON object"},
	} {
		_, err := mcp.Parse([]byte(tc[0]))
		require.ErrorContains(t, err, tc[1], "%.200s", tc[0])
	}
}

func TestFaultNamesItsCall(t *testing.T) {
	f := mcp.Decode([]byte(`[` + call(`{"name":"a","name":"b"}`) + `,{"jsonrpc":"2.0","id":8,"method":"ping"}]`))
	require.Len(t, f.Messages, 1)
	require.Len(t, f.Faults, 1)
	require.Equal(t, "7", string(f.Faults[0].Response().ID))
	require.Equal(t, mcp.CodeInvalidRequest, f.Faults[0].Response().Code())

	fault := mcp.Decode([]byte(`{"result":{"id":1,"text":"a\"}","n":NaN},"id":"last"}`)).Faults[0]
	require.True(t, fault.IsResponse)
	require.Equal(t, `"last"`, string(fault.ID))
	require.Equal(t, mcp.CodeParse, fault.Response().Code())
}

func TestEditsKeepOtherBytes(t *testing.T) {
	m := parse(t, call(`{ "z":1e2, "name":"\u0061" }`))
	require.Equal(t, call(`{ "z":1e2, "name":"\u0061" ,"_meta":{"k":true}}`), string(m.With(jsontext.Value("true"), "params", "_meta", "k").Raw))
	require.Equal(t, call(`{  "name":"\u0061" }`), string(m.With(nil, "params", "z").Raw))
	require.Equal(t, m, m.WithID(jsontext.Value(`"x"`)).WithID(m.ID).Clone())
}

func TestKeyJoinsSpellings(t *testing.T) {
	key := func(id string) string { return mcp.Key(jsontext.Value(id)) }
	require.Equal(t, key("10"), key("1.0e1"))
	require.Equal(t, key(`"a"`), key(`"\u0061"`))
	require.NotEqual(t, key("1"), key(`"1"`))
	require.NotEqual(t, key("9007199254740993"), key("9007199254740992"))
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"call":   call(`{"name":"echo","arguments":{"size":200,"text":"hello number 7"}}`),
		"prose":  result(strings.Repeat("Words without an escape among them. ", 3000)),
		"source": result(strings.Repeat(`\tif name == \"main\" {\n\t\treturn nil\n\t}\n`, 2500)),
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(text)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := mcp.Parse(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func result(text string) string {
	return `{"jsonrpc":"2.0","result":{"content":[{"type":"text","text":"` + text + `"}]},"id":7}`
}
