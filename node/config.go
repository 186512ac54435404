package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/certs"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Defaults that an operator can change.
const (
	// DefaultHTTP is where the API listens, unless that port is taken.
	DefaultHTTP          = "127.0.0.1:7463"
	DefaultRetainDays    = 400
	DefaultRetainEntries = 10_000_000
)

// Config is an operator's choices. Only Dir is required.
type Config struct {
	Dir       string
	HTTP      string // HOST:PORT
	PublicURL string // how others reach the API; default http://HTTP
	Network   p2p.Config

	// HTTPS is a second address for the API, served with the certificate in
	// TLSCert and TLSKey or, with ACME, one for PublicURL's host.
	HTTPS           string
	TLSCert, TLSKey string
	ACME            bool
	ACMEDirectory   string
	RemoteAdmin     bool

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
	Recheck             time.Duration // between two looks at an agent's servers
	Calendars           []string      // OpenTimestamps; none for no stamps
	// The journal keeps an entry for RetainDays, and at most RetainEntries of them.
	RetainDays, RetainEntries int

	// OnDemand is a node that a command or a gate started. It serves only the
	// folder's socket, and ends when idle or when the operator starts a node.
	OnDemand bool
	// Headless is a node that opens no socket for its API, which its host program calls directly.
	Headless bool
	// Alone is a node that has the process to itself, and so looks after its resident memory.
	Alone bool

	Log *slog.Logger
}

func (c Config) complete() (Config, error) {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Pool = cmp.Or(c.Pool, feeds.DefaultPool)
	c.Heartbeat = cmp.Or(c.Heartbeat, issuer.DefaultHeartbeat)
	c.RetainDays, c.RetainEntries = cmp.Or(c.RetainDays, DefaultRetainDays), cmp.Or(c.RetainEntries, DefaultRetainEntries)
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
	case c.RetainDays < 1 || c.RetainDays > 36_500 || c.RetainEntries < 1:
		return c, errors.New("--retain-days must be from 1 to 36500, and --retain-entries at least 1")
	case len(c.Name) > 100:
		return c, errors.New("--name has at most 100 bytes")
	case c.PublicURL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != ""):
		return c, fmt.Errorf("--public-url %q must be like https://surety.example.com", c.PublicURL)
	}
	err := c.secure()
	return c, errors.Join(err, c.card().Check(), c.Policy.Check())
}

// secure loads the certificate, which also serves peers over WebSocket.
func (c *Config) secure() (err error) {
	public, _ := url.Parse(c.PublicURL) // complete has checked it
	switch files := c.TLSCert+c.TLSKey != ""; {
	case c.OnDemand:
	case files && c.ACME:
		err = errors.New("give either --acme, or --tls-cert and --tls-key")
	case files:
		c.Network.TLS, err = certs.Files(c.TLSCert, c.TLSKey, c.Log)
	case c.ACME && (public.Scheme != "https" || did.Location(public) == did.NoHost):
		err = errors.New("--acme needs a --public-url with a domain, like https://surety.example.com")
	case c.ACME:
		c.HTTPS, c.Network.TLS = cmp.Or(c.HTTPS, ":443"), certs.ACME(public.Hostname(), c.ACMEDirectory, filepath.Join(c.Dir, "keys", "acme"))
	case c.HTTPS != "":
		err = errors.New("--https needs --tls-cert and --tls-key, or --acme")
	}
	return err
}

func (c Config) card() directory.Card {
	return directory.Card{Name: c.Name, URL: c.PublicURL, OpenRegistration: c.OpenRegistration, Categories: c.Categories, Packs: c.Packs}
}
