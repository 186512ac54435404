package mcp_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
)

func TestEventsInEverySpelling(t *testing.T) {
	const stream = "\uFEFF: hello\n\nid: 4\nretry: 50\ndata:\n\nevent: message\ndata: {\"jsonrpc\":\"2.0\",\n: between\ndata:\"method\":\"a\"}\n\n"
	for _, end := range []string{"\n", "\r\n", "\r"} {
		r := mcp.NewReader(&trickle{strings.ReplaceAll(stream, "\n", end), 1})
		var methods []string
		for _, f, err := r.Event(); err == nil; _, f, err = r.Event() {
			require.Empty(t, f.Faults)
			for _, m := range f.Messages {
				methods = append(methods, m.Method)
			}
		}
		require.Equal(t, []string{"a"}, methods, "%q", end)
		require.Equal(t, "4", r.EventID)
		require.Equal(t, 50*time.Millisecond, r.Retry)
		r.Release()
	}
}

func TestOversizedFrameIsSkipped(t *testing.T) {
	huge, small := result(strings.Repeat("x", mcp.MaxMessage+100_000)), result("next")
	for framing, next := range map[string]func(*mcp.Reader) (mcp.Frame, error){
		"%s\n": (*mcp.Reader).Line,
		"data: %s\r\n\r\n": func(r *mcp.Reader) (mcp.Frame, error) {
			_, f, err := r.Event()
			return f, err
		},
	} {
		r := mcp.NewReader(strings.NewReader(fmt.Sprintf(framing+framing, huge, small)))
		f, err := next(r)
		require.NoError(t, err)
		require.ErrorIs(t, f.Faults[0].Err, mcp.ErrTooLarge)
		require.Equal(t, "7", string(f.Faults[0].ID), "the id comes after the oversized part")
		f, err = next(r)
		require.NoError(t, err)
		require.Equal(t, small, string(f.Messages[0].Raw))
		r.Release()
	}
}

func TestKeptMessagesOutliveTheBuffer(t *testing.T) {
	text := func(i int) string { return result(strings.Repeat(fmt.Sprint(i), i*37)) }
	kept := map[int]*mcp.Message{}
	for batch := range 3 { // Each reader takes over the memory of the one before.
		var stream strings.Builder
		for i := range 100 {
			stream.WriteString(text(100*batch+i) + "\n")
		}
		r := mcp.NewReader(&trickle{stream.String(), 5000})
		for i := range 100 {
			f, err := r.Line()
			require.NoError(t, err)
			if i%9 == 0 {
				kept[100*batch+i] = f.Messages[0].Keep()
			}
		}
		r.Release()
	}
	for i, m := range kept {
		require.Equal(t, text(i), string(m.Raw))
	}
}

// trickle gives its text out in pieces of a fixed size.
type trickle struct {
	text  string
	piece int
}

func (r *trickle) Read(p []byte) (int, error) {
	if r.text == "" {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), r.piece)], r.text)
	r.text = r.text[n:]
	return n, nil
}
