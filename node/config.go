package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
)

// DefaultHTTP is where the API listens, unless that port is taken.
const DefaultHTTP = "127.0.0.1:7463"

// Config is an operator's choices. Only Dir is required.
type Config struct {
	Dir       string
	HTTP      string // HOST:PORT
	PublicURL string // how others reach the API; default http://HTTP
	Network   p2p.Config

	// The operator's part of the node's card.
	Name       string
	Categories []string
	Packs      []string
	Unlisted   bool

	RegistrationToken   string
	OpenRegistration    bool
	AllowPrivateTargets bool
	Policy              trust.Policy
	Pool                int64 // bytes for strangers' feeds
	Heartbeat           time.Duration

	// OnDemand is a node that a command or a gate started. It serves only the
	// folder's socket, and ends when idle or when the operator starts a node.
	OnDemand bool
	// Headless is a node that opens no socket for its API, which its host program calls directly.
	Headless bool

	Log *slog.Logger
}

func (c Config) complete() (Config, error) {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Pool = cmp.Or(c.Pool, feeds.DefaultPool)
	c.Heartbeat = cmp.Or(c.Heartbeat, issuer.DefaultHeartbeat)
	c.PublicURL = strings.TrimSuffix(c.PublicURL, "/")
	c.Network.Offline = c.Network.Offline || c.OnDemand
	c.Network.DialPrivate = c.Network.DialPrivate || c.AllowPrivateTargets
	switch u, err := url.Parse(c.PublicURL); {
	case c.Dir == "":
		return c, errors.New("a node needs a data folder")
	case c.Heartbeat < time.Second:
		return c, errors.New("--heartbeat must be at least 1s")
	case c.Pool < 1<<20:
		return c, errors.New("--pool must be at least 1 MiB")
	case len(c.Name) > 100:
		return c, errors.New("--name has at most 100 bytes")
	case c.PublicURL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != ""):
		return c, fmt.Errorf("--public-url %q must be like https://surety.example.com", c.PublicURL)
	}
	return c, errors.Join(c.card().Check(), c.Policy.Check())
}

func (c Config) card() directory.Card {
	return directory.Card{Name: c.Name, URL: c.PublicURL, OpenRegistration: c.OpenRegistration, Categories: c.Categories, Packs: c.Packs}
}
