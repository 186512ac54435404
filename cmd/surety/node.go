package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/stamps"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/settings"
)

func (a *app) nodeCommand() *cobra.Command {
	var (
		cfg        node.Config
		timestamps bool
		poolMiB    int64
		config     string
	)
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Run a node",
		Long: `Run a node. It contacts nobody and listens only on loopback until you give --listen or --join.

Each flag can also be a key of ` + configName + ` in the data folder.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.applyConfig(cmd.Flags(), config); err != nil {
				return err
			}
			if err := refuseZero(cmd, "conns-per-ip", "heartbeat", "pool", "recheck", "retain-days", "retain-entries", "sync-interval"); err != nil {
				return err
			}
			if _, err := strconv.Atoi(cfg.HTTP); err == nil { // a bare port, as the gate takes
				cfg.HTTP = "127.0.0.1:" + cfg.HTTP
			}
			a.openLog()
			cfg.Dir, cfg.Log, cfg.Pool, cfg.Alone = a.dir, a.log, poolMiB<<20, true
			if timestamps && len(cfg.Calendars) == 0 {
				cfg.Calendars = stamps.DefaultCalendars()
			}
			n, err := node.Open(cfg)
			if cfg.OnDemand && errors.Is(err, store.ErrLocked) {
				return nil // another has got there first
			} else if err != nil {
				return err
			}
			return errors.Join(a.greet(n, cfg.OnDemand), n.Run(cmd.Context()))
		},
	}
	f := cmd.Flags()
	span := func(to *time.Duration, name string, usual time.Duration, usage string) {
		*to = usual
		f.Var((*settings.Seconds)(to), name, usage)
	}
	f.StringVar(&config, "config", "", "YAML `FILE` of settings, in place of the data folder's")
	f.StringVar(&cfg.HTTP, "http", "", "`HOST:PORT` of the HTTP API (default "+node.DefaultHTTP+", or any free port)")
	f.StringVar(&cfg.PublicURL, "public-url", "", "`URL` at which others reach the API")
	f.StringVar(&cfg.HTTPS, "https", "", "`HOST:PORT` at which to serve the API over TLS as well")
	f.StringVar(&cfg.TLSCert, "tls-cert", "", "certificate `FILE`, for --https and for a --listen address that ends in /tls/ws")
	f.StringVar(&cfg.TLSKey, "tls-key", "", "key `FILE` of that certificate")
	f.BoolVar(&cfg.ACME, "acme", false, "get the certificate for --public-url by ACME, accepting the authority's terms; --https becomes :443")
	f.StringVar(&cfg.ACMEDirectory, "acme-directory", "", "`URL` of an ACME authority other than Let's Encrypt")
	f.BoolVar(&cfg.RemoteAdmin, "remote-admin", false, "open the console and the admin routes to other machines")
	f.StringSliceVar(&cfg.Network.Listen, "listen", nil, "`MULTIADDR` to accept peers on; repeatable")
	f.StringSliceVar(&cfg.Network.Join, "join", nil, "`MULTIADDR` of a node to join, from its /health; repeatable")
	f.StringSliceVar(&cfg.Network.Announce, "announce", nil, "`MULTIADDR` to give peers in place of those found; repeatable")
	f.StringSliceVar(&cfg.Network.Allow, "allow-peer", nil, "make the network private: admit only this `PEER_ID` and those joined; repeatable")
	f.BoolVar(&cfg.Network.MDNS, "mdns", false, "find nodes on the local network")
	f.IntVar(&cfg.Network.ConnsPerIP, "conns-per-ip", p2p.DefaultConnsPerIP, "connections that one IP address may hold")
	span(&cfg.Network.SyncInterval, "sync-interval", p2p.DefaultSyncInterval, "pause between comparisons of all feeds with a peer")
	span(&cfg.Heartbeat, "heartbeat", issuer.DefaultHeartbeat, "how often the node renews its head")
	f.Int64Var(&poolMiB, "pool", feeds.DefaultPool>>20, "`MiB` shared by the feeds of issuers that no policy or grant names")
	f.IntVar(&cfg.RetainDays, "retain-days", node.DefaultRetainDays, "days for which the journal keeps an entry")
	f.IntVar(&cfg.RetainEntries, "retain-entries", node.DefaultRetainEntries, "most entries that the journal keeps")
	f.Var(&policyFile{policy: &cfg.Policy}, "policy", "`FILE` with the node's own policy on whom to believe, in JSON or YAML")
	span(&cfg.Recheck, "recheck", registry.DefaultRecheck, "pause between two looks at an agent's servers")
	f.BoolVar(&timestamps, "timestamps", false, "stamp the head daily at the public OpenTimestamps calendars")
	f.StringSliceVar(&cfg.Calendars, "calendar", nil, "stamp it at the calendar with this `URL` instead; repeatable")
	f.StringVar(&cfg.Name, "name", "", "name on the node's card")
	f.StringSliceVar(&cfg.Categories, "category", nil, "kind of task to be found by; repeatable")
	f.StringSliceVar(&cfg.Packs, "pack-version", nil, "`CID` of a task pack to be found by; repeatable")
	f.BoolVar(&cfg.Unlisted, "unlisted", false, "follow the network and publish no card")
	f.StringVar(&cfg.RegistrationToken, "registration-token", "", "`TOKEN` that may register agents, besides the admin token")
	f.BoolVar(&cfg.OpenRegistration, "open-registration", false, "let anyone register agents")
	f.BoolVar(&cfg.AllowPrivateTargets, "allow-private-targets", false, "for development: fetch over http, and dial private addresses that others give")
	f.BoolVar(&cfg.OnDemand, "on-demand", false, "serve only this folder's commands, and end when idle")
	f.Lookup("on-demand").Hidden = true
	return cmd
}

// refuseZero keeps a 0, by which an operator means none or no limit, from being taken for the default.
func refuseZero(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if slices.Contains([]string{"0", "0s"}, cmd.Flag(name).Value.String()) {
			return fmt.Errorf("--%s must be more than 0", name)
		}
	}
	return nil
}

// greet prints what an operator needs next.
func (a *app) greet(n *node.Node, onDemand bool) error {
	id, err := n.Issuer.Identity()
	if err != nil || onDemand {
		return err
	}
	started := struct {
		DID   string   `json:"did"`
		URL   string   `json:"url"`
		Addrs []string `json:"addrs"`
	}{id.DID(), n.URL(), n.Network.Addrs()}
	return a.show(started, func() {
		a.say("node  %s\napi   %s\ndata  %s", started.DID, started.URL, a.dir)
		for _, addr := range started.Addrs {
			a.say("join  %s", addr)
		}
	})
}
