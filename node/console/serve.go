package console

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/surety-network/surety/node/client"
)

// Serve is the console of a data folder's node that has no port on loopback. It
// opens one, tells ready the link that signs in there, and serves until ctx ends.
// Its sessions outlast the node, which the next call starts again.
func Serve(ctx context.Context, node *client.Client, ready func(Link) error) error {
	target, err := url.Parse(node.URL)
	if err != nil {
		return err
	}
	proxy := &httputil.ReverseProxy{
		Transport: node.HTTP.Transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	d, mux := newDoor(proxy), http.NewServeMux()
	d.mount(mux)
	for _, public := range []string{passportRoute, badgeRoute, "GET /v1/agents/{id}/export"} {
		mux.Handle(public, d.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Del("Content-Security-Policy") // these bring their own
			proxy.ServeHTTP(w, r)
		})))
	}

	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer l.Close()
	link := Link{Code: d.codes.issue()}
	link.URL = link.At("http://" + l.Addr().String())
	if err := ready(link); err != nil {
		return err
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
