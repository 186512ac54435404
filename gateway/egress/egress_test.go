package egress

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Check dials nothing, so no packet goes to any of these addresses.
func TestCheck(t *testing.T) {
	strict, lax := New(false), New(true)
	for _, host := range []string{"127.0.0.1", "10.1.2.3", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "[::1]", "[fd00::1]", "[::ffff:127.0.0.1]"} {
		require.ErrorIs(t, strict.Check("https://"+host+":8443/x"), ErrPrivate, host)
		require.NoError(t, lax.Check("http://"+host+"/x"))
	}
	require.NoError(t, strict.Check("https://agent.example:8443/mcp"))
	require.ErrorIs(t, strict.Check("http://agent.example/mcp"), ErrNotHTTPS)
	for _, bad := range []string{"file:///etc/hosts", "agent.example/mcp", "https://", "npx some-server"} {
		require.Error(t, lax.Check(bad), bad)
	}
}

func TestPrivateAddressIsRefusedAtDialTime(t *testing.T) {
	var hits atomic.Int32
	srv := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	defer srv.Close()
	for _, url := range []string{srv.URL, strings.Replace(srv.URL, "127.0.0.1", "localhost", 1)} {
		_, err := New(false).Fetch(t.Context(), url, 10)
		require.ErrorIs(t, err, ErrPrivate)
	}
	_, err := New(false).Fetch(t.Context(), strings.Replace(srv.URL, "https", "http", 1), 10)
	require.ErrorIs(t, err, ErrNotHTTPS)
	require.Zero(t, hits.Load())
}

func TestFetch(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/ten", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "0123456789") })
	mux.Handle("/moved", http.RedirectHandler("/ten", http.StatusFound))
	mux.HandleFunc("/packed", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		_, _ = z.Write(make([]byte, MaxBody+1))
		z.Close()
	})
	srv := httptest.NewServer(mux)
	defer srv.Close()
	c := New(true)

	body, err := c.Fetch(t.Context(), srv.URL+"/ten", 10)
	require.NoError(t, err)
	require.Equal(t, "0123456789", string(body))

	_, err = c.Fetch(t.Context(), srv.URL+"/ten", 9)
	require.ErrorIs(t, err, ErrTooLarge)

	_, err = c.Fetch(t.Context(), srv.URL+"/moved", 10)
	require.ErrorIs(t, err, ErrRedirect)

	_, err = c.Fetch(t.Context(), srv.URL+"/absent", 10)
	var status *StatusError
	require.ErrorAs(t, err, &status)
	require.Equal(t, http.StatusNotFound, status.Code)

	resp, err := c.Get(srv.URL + "/packed")
	require.NoError(t, err)
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	require.ErrorIs(t, err, ErrTooLarge)
}
