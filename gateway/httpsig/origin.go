package httpsig

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Origin says which targets are this server. The Host field cannot: whoever
// carries a signed request to another server can carry that field along.
type Origin struct {
	// Public is the URL under which callers reach the server, if that is not
	// the address that it listens on. A proxy is expected to strip its path.
	Public *url.URL
}

// targets returns the URLs for which a request may have been signed: under the
// public URL, and at the address of the socket that it came in on.
func (o Origin) targets(r *http.Request) ([]*url.URL, error) {
	var targets []*url.URL
	add := func(scheme, host, prefix, rawPrefix string) {
		targets = append(targets, &url.URL{
			Scheme: scheme, Host: host,
			Path:     strings.TrimSuffix(prefix, "/") + r.URL.Path,
			RawPath:  strings.TrimSuffix(rawPrefix, "/") + r.URL.EscapedPath(),
			RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery,
		})
	}
	if o.Public != nil {
		add(o.Public.Scheme, o.Public.Host, o.Public.Path, o.Public.EscapedPath())
	}
	direct := &url.URL{Scheme: "http", Host: r.Host}
	if r.TLS != nil {
		direct.Scheme = "https"
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && names(direct, local.AddrPort()) {
		add(direct.Scheme, direct.Host, "", "")
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("the request is addressed to %q, which is not this gateway: if it should be, start the node with --public-url", r.Host)
	}
	return targets, nil
}

// names reports whether u's host is the literal address of the socket.
func names(u *url.URL, socket netip.AddrPort) bool {
	own := &url.URL{Scheme: u.Scheme}
	port := strconv.Itoa(int(socket.Port()))
	if addr := socket.Addr().Unmap(); addr.IsLoopback() && strings.EqualFold(u.Hostname(), "localhost") {
		own.Host = net.JoinHostPort("localhost", port)
	} else {
		own.Host = net.JoinHostPort(addr.String(), port)
	}
	return authority(u) == authority(own)
}
