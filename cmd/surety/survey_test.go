package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/survey"
)

func TestASurveyCountsServersAndNamesNone(t *testing.T) {
	d := newDesk(t)
	mux := http.NewServeMux()
	mux.HandleFunc("/locked", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	mux.HandleFunc("GET /v0.1/servers", func(w http.ResponseWriter, r *http.Request) {
		const listing = `{"server":{"name":%q,"version":"1","remotes":[{"type":"streamable-http","url":%q}]}}`
		fmt.Fprintf(w, `{"servers":[`+listing+`,`+listing+`]}`, "example/notes", d.server, "example/vault", "http://"+r.Host+"/locked")
	})
	registry := httptest.NewServer(mux)
	t.Cleanup(registry.Close)

	require.Regexp(t, `skipped +2\n`, d.run("survey", "--registry", registry.URL), "they are at private addresses")
	require.Nil(t, d.header.Load())

	text := d.run("survey", "--registry", registry.URL, "--allow-private-targets")
	require.Regexp(t, `(?s) reachable +1\n +need authorisation +1\n.*Tools scanned: 3`, text)
	require.NotContains(t, text, "notes")

	var counts survey.Counts
	require.NoError(t, json.Unmarshal([]byte(d.run("survey", "--registry", registry.URL, "--allow-private-targets", "--json")), &counts))
	require.Equal(t, 1, counts.Compared)
	require.Zero(t, counts.Changed)
	require.Zero(t, d.writes.Load())

	details, err := filepath.Glob(filepath.Join(d.dir, "surveys", "*.json"))
	require.NoError(t, err)
	require.Len(t, details, 1)
	kept, err := os.ReadFile(details[0])
	require.NoError(t, err)
	require.Contains(t, string(kept), "example/notes")
}
