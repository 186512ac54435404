package node_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/outside"
)

func TestTheAdminTokenStaysOnThisMachine(t *testing.T) {
	closed, opened := startNode(t), startNode(t, func(n *testnet.Node) { n.Config.RemoteAdmin = true })
	status := func(n *testnet.Node, from, forwardedFor string) int {
		r, w := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		r.RemoteAddr, r.Header = from, http.Header{"Authorization": {"Bearer " + n.Admin.Token}, "X-Forwarded-For": {forwardedFor}}
		n.Local.API.Handler(false).ServeHTTP(w, r)
		return w.Code
	}
	require.Equal(t, http.StatusOK, status(closed, "[::1]:1", ""))
	require.Equal(t, http.StatusForbidden, status(closed, "192.0.2.1:1", ""))
	require.Equal(t, http.StatusForbidden, status(closed, "127.0.0.1:1", "192.0.2.1"))
	require.Equal(t, http.StatusOK, status(opened, "192.0.2.1:1", ""))
}

func TestMetrics(t *testing.T) {
	text, err := startNode(t).Admin.Raw(t.Context(), http.MethodGet, "/metrics", nil)
	require.NoError(t, err)
	for _, line := range []string{"surety_signing 1", "surety_peers 0", `surety_http_request_duration_seconds_count{code="200",route="GET /health"} 1`} {
		require.Contains(t, string(text), line+"\n")
	}
}

// certificate writes a certificate for 127.0.0.1 and its key, and returns a client that trusts it.
func certificate(t *testing.T) (certFile, keyFile string, trusting *http.Client) {
	issued, dir := httptest.NewTLSServer(nil), t.TempDir()
	issued.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issued.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issued.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certFile, keyFile, issued.Client()
}

func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().String()
}

func get(c *http.Client, url string) ([]byte, error) {
	resp, err := c.Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

func TestTLSFromFiles(t *testing.T) {
	cert, key, trusting := certificate(t)
	plain, secure := freeAddress(t), freeAddress(t)
	n := startNode(t, func(n *testnet.Node) {
		n.Config.HTTP, n.Config.PublicURL = plain, "http://"+plain
		n.Config.HTTPS, n.Config.TLSCert, n.Config.TLSKey = secure, cert, key
	})
	health, err := get(trusting, "https://"+secure+"/health")
	require.NoError(t, err)
	require.Contains(t, string(health), n.DID)
}

// TestACME gets a certificate from Pebble, Let's Encrypt's own test authority.
func TestACME(t *testing.T) {
	const domain = "node.surety.test"
	cert, key, trusting := certificate(t)
	authority, management, secure, config := freeAddress(t), freeAddress(t), freeAddress(t), filepath.Join(t.TempDir(), "pebble.json")
	settings := fmt.Sprintf(`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "certificate": %q, "privateKey": %q}}`, authority, management, cert, key)
	require.NoError(t, os.WriteFile(config, []byte(settings), 0o600))
	run := func(cmd *exec.Cmd, env ...string) {
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), t.Output(), t.Output()
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	// Pebble takes every challenge as met, and so dials nobody.
	run(exec.CommandContext(t.Context(), outside.Program(t, "pebble"), "-config", config),
		"PEBBLE_VA_ALWAYS_VALID=1", "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0")
	roots := x509.NewCertPool()
	require.Eventually(t, func() bool {
		root, _ := get(trusting, "https://"+management+"/roots/0")
		return roots.AppendCertsFromPEM(root)
	}, time.Minute, 20*time.Millisecond)
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE make the node trust Pebble")
	}

	run(exec.CommandContext(t.Context(), outside.Surety(t), "node", "--dir", t.TempDir(), "--http", "127.0.0.1:0", "--https", secure,
		"--public-url", "https://"+domain, "--acme", "--acme-directory", "https://"+authority+"/dir"), "SSL_CERT_FILE="+cert)
	visitor := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: domain}}}
	require.Eventually(t, func() bool {
		health, _ := get(visitor, "https://"+secure+"/health")
		return strings.Contains(string(health), ":"+domain)
	}, 30*time.Second, 100*time.Millisecond)
}
