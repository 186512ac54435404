package resolve

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

// web answers by URL, and dials nothing.
type web map[string]string

func (w web) RoundTrip(r *http.Request) (*http.Response, error) {
	body, found := w[r.URL.String()]
	status := map[bool]int{true: http.StatusOK, false: http.StatusNotFound}[found]
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestDID(t *testing.T) {
	node, err := did.NewNode(proof.SecretKey{1}, "a.example", proof.SecretKey{2}.Public(), time.Now())
	require.NoError(t, err)
	other, err := did.NewNode(proof.SecretKey{3}, "a.example", proof.SecretKey{2}.Public(), time.Now())
	require.NoError(t, err)
	client := egress.New(false)
	client.Transport = web{
		"https://a.example:8443/bots/x/did.json":  `{"id":"did:web:a.example%3A8443:bots:x"}`,
		"https://a.example/.well-known/did.json":  `{"id":"did:web:bank.example"}`,
		"https://a.example/.well-known/did.jsonl": string(node.Bytes()),
	}
	for id, refusal := range map[string]string{
		"did:web:a.example%3A8443:bots:x":   "",
		node.DID():                          "",
		did.Key(proof.SecretKey{}.Public()): "",
		"did:web:a.example":                 "calls itself",
		other.DID():                         "another DID",
		"did:web:localhost%3A8443":          "full domain name",
		"did:webvh:" + string(node.SCID) + ":" + did.NoHost: "has no domain",
	} {
		resolved, err := New(client, nil).DID(t.Context(), id)
		if refusal != "" {
			require.ErrorContains(t, err, refusal)
			continue
		}
		require.NoError(t, err)
		require.Contains(t, string(resolved.Document), `"id":"`+id+`"`)
	}
}
