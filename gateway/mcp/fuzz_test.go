package mcp_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
)

var seeds = []string{
	call(`{"name":"s\u00e9nd","arguments":{"to":["a\\",-0.5e+3,true,null,{}],"é":"\ud83d\ude00\ud800"},` + modernMeta + `}`),
	call("{ \"name\" :\t\"a\",\r\n\"Name\":\"b\"}"),
	result(`more than eight bytes, then \"escapes\"\n`),
	`{"jsonrpc":"2.0","id":"x","error":{"code":-32601,"message":"no"}}`,
	`[{"jsonrpc":"2.0","method":"notifications/initialized"},{"id":1,"id":2},3]`,
}

// FuzzParse holds the scanner to jsontext's verdict on syntax, and checks that
// encoding/json, which folds case and lets the last key win, reads an accepted
// message as we do.
func FuzzParse(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		lax := jsontext.AllowInvalidUTF8(true) // for escaped lone surrogates, which JavaScript writes
		wellFormed := utf8.Valid(data) && jsontext.Value(data).IsValid(lax, jsontext.AllowDuplicateNames(true))
		m, err := mcp.Parse(bytes.Clone(data))
		if err != nil {
			require.False(t, wellFormed && errors.Is(err, mcp.ErrSyntax), err)
			for _, fault := range mcp.Decode(data).Faults {
				require.Contains(t, []int{mcp.CodeParse, mcp.CodeInvalidRequest}, parse(t, string(fault.Response().Raw)).Code())
			}
			return
		}
		require.True(t, wellFormed && jsontext.Value(data).IsValid(lax))
		require.False(t, bytes.ContainsAny(m.Raw, "\r\n"))
		require.Equal(t, decode(t, data), decode(t, m.Raw))

		var other struct {
			ID     json.RawMessage
			Method string
			Params struct{ Name, Arguments json.RawMessage }
		}
		require.NoError(t, json.Unmarshal(m.Raw, &other))
		require.Equal(t, other.Method, m.Method)
		require.Equal(t, strings.TrimPrefix(string(other.ID), "null"), string(m.ID))
		require.Equal(t, string(other.Params.Arguments), string(m.Arguments))
		if m.Method == mcp.MethodCallTool && other.Params.Name != nil {
			require.Equal(t, decode(t, other.Params.Name), m.Name)
		}
	})
}

func decode(t *testing.T, data []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	require.True(t, json.Valid(data), "%s", data)
	require.NoError(t, d.Decode(&v))
	return v
}

// FuzzValues compares reading and editing raw JSON with doing so on decoded values.
func FuzzValues(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed), "params")
	}
	f.Fuzz(func(t *testing.T, data []byte, key string) {
		v := jsontext.Value(bytes.TrimSpace(data))
		if !v.IsValid() || !utf8.ValidString(key) || bytes.Count(v, []byte("["))+bytes.Count(v, []byte("{")) > mcp.MaxDepth {
			return
		}
		require.Equal(t, decode(t, v), rebuild(t, v))

		var want, got []string
		for d := jsontext.NewDecoder(bytes.NewReader(v)); d.PeekKind() != 0; {
			if token, _ := d.ReadToken(); token.Kind() == '"' {
				want = append(want, token.String())
			}
		}
		for s := range mcp.Strings(v) {
			got = append(got, string(s))
		}
		require.Equal(t, want, got)

		if object, ok := decode(t, v).(map[string]any); ok {
			object[key] = true
			require.Equal(t, object, decode(t, mcp.Set(v, jsontext.Value("true"), key)))
			delete(object, key)
			require.Equal(t, object, decode(t, mcp.Set(v, nil, key)))
		}
	})
}

func rebuild(t *testing.T, v jsontext.Value) any {
	switch v.Kind() {
	case '{':
		object := map[string]any{}
		for key, value := range mcp.Members(v) {
			require.Equal(t, value, mcp.Get(v, key))
			object[key] = rebuild(t, value)
		}
		return object
	case '[':
		array := []any{}
		for value := range mcp.Elements(v) {
			array = append(array, rebuild(t, value))
		}
		return array
	case '"':
		return mcp.Text(v)
	}
	return decode(t, v)
}

// FuzzReader checks that however a stream is cut into reads, its lines and
// events are those that splitting the whole text gives.
func FuzzReader(f *testing.F) {
	f.Add(strings.Join(seeds, "\n"), uint8(3))
	f.Add("id: 1\rdata: "+strings.Join(seeds, "\r\n\r\n: note\ndata:")+"\n\ndata", uint8(0))
	lineEnd := regexp.MustCompile(`\r\n|\r|\n`)
	f.Fuzz(func(t *testing.T, stream string, piece uint8) {
		if strings.Contains(stream, "\uFEFF") {
			return
		}
		var want, got []string
		for line := range strings.SplitSeq(stream, "\n") {
			want = append(want, describe(mcp.Decode([]byte(line)))...)
		}
		r := mcp.NewReader(&trickle{stream, int(piece) + 1})
		for f, err := r.Line(); err == nil; f, err = r.Line() {
			got = append(got, describe(f)...)
		}
		r.Release()
		require.Equal(t, want, got)

		var data []byte
		lines := lineEnd.Split(stream, -1)
		for _, line := range lines[:len(lines)-1] {
			if field, value, _ := strings.Cut(line, ":"); field == "data" {
				data = slices.Concat(data, []byte(strings.TrimPrefix(value, " ")), []byte("\n"))
			} else if line == "" {
				want, data = append(want, describe(mcp.Decode(data))...), nil
			}
		}
		r = mcp.NewReader(&trickle{stream, int(piece) + 1})
		for _, f, err := r.Event(); err == nil; _, f, err = r.Event() {
			got = append(got, describe(f)...)
		}
		r.Release()
		require.Equal(t, want, got)
	})
}

func describe(f mcp.Frame) (lines []string) {
	for _, m := range f.Messages {
		lines = append(lines, string(m.Raw))
	}
	for _, fault := range f.Faults {
		lines = append(lines, string(fault.Response().Raw))
	}
	return lines
}
