// Package wrap is the process of `surety gate`: a relay with a guard in it,
// linked to the node that all of an owner's gates share.
package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/link"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/gateway/relay"
	"github.com/surety-network/surety/node/client"
)

// PolicyFile is the policy, in the data folder, of the gates that name no other.
const PolicyFile = "gate.yaml"

// Config describes a gate. Dir, Node, Target and Log are required.
type Config struct {
	Dir  string
	Node *client.Client
	// Target is the server. The mandate of its Agent applies.
	Target
	// Name is the server's name in pins and the journal. By default it follows from the command or URL.
	Name string

	Policy string               // a path
	Amend  func(*policy.Policy) // applies flags to each version of the policy

	// Listener, if set, serves HTTP. Otherwise the client is on In and Out.
	Listener net.Listener
	In       io.Reader
	Out      io.Writer

	Desktop func(title, text string) error
	Flags   string // as in gateway.Config
	Log     *slog.Logger
}

// Run serves until the client leaves or ctx ends.
func Run(ctx context.Context, cfg Config) error {
	name, err := cfg.name()
	if err != nil {
		return err
	}
	rules, err := policy.Open(cmp.Or(cfg.Policy, filepath.Join(cfg.Dir, PolicyFile)), policy.Options{Optional: cfg.Policy == "", Amend: cfg.Amend})
	if err != nil {
		return err
	}
	server, release, err := cfg.Open(cfg.Dir, cfg.Log)
	if err != nil {
		return err
	}
	defer release()
	node := link.NewClient(cfg.dial)
	defer node.Close()

	guarding := gateway.Config{
		Server: name, Node: node, Policy: rules, Places: gateway.NewPlaces(server.Command, cfg.Dir, cfg.Policy),
		Upstream: &server, Desktop: cfg.Desktop, Flags: cfg.Flags, Log: cfg.Log,
	}
	if a := cfg.Agent; a != nil {
		id, _, _ := strings.Cut(a.KeyID, "#")
		guarding.Caller, guarding.Onward = gateway.Caller{ID: string(a.ID), DID: id}, cfg.onward()
	}
	guard := gateway.NewGuard(guarding)
	r := relay.New(relay.Config{Server: server, Hooks: guard.Hooks})
	return guard.Run(ctx, func(ctx context.Context) error {
		if cfg.Listener != nil {
			return r.Serve(ctx, cfg.Listener)
		}
		return r.ServeStdio(ctx, cfg.In, cfg.Out)
	})
}

func (cfg Config) name() (string, error) {
	switch {
	case cfg.Name != "" && !pins.ValidName(cfg.Name):
		return "", errors.New("--name has up to 64 letters, digits, dots, underscores and single dashes")
	case cfg.Name != "":
		return cfg.Name, nil
	case cfg.URL != "":
		return pins.URLName(cfg.URL), nil
	}
	return pins.CommandName(cfg.Command), nil
}

// dial is the link.Dialer for the node.
func (cfg Config) dial(ctx context.Context, header http.Header) (*http.Response, error) {
	request, err := cfg.Node.Request(ctx, http.MethodGet, link.Path, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	response, err := cfg.Node.HTTP.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return response, err
}

// Listen opens the port of `surety gate --http`. A gate authenticates nobody, so it stays on loopback.
func Listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("--http serves loopback only, since it authenticates nobody; `surety expose` lets other machines in")
	}
	l, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	return l, nil
}
