package main

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
)

func (a *app) nodeCommand() *cobra.Command {
	var (
		cfg       node.Config
		poolMiB   int64
		cert, key string
	)
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Run a node",
		Long:  "Run a node. It contacts nobody and listens only on loopback until you give --listen or --join.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg.Dir, cfg.Log, cfg.Pool = a.dir, a.log, poolMiB<<20
			if cert != "" || key != "" {
				pair, err := tls.LoadX509KeyPair(cert, key)
				if err != nil {
					return fmt.Errorf("--wss-cert and --wss-key: %w", err)
				}
				cfg.Network.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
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
	f.StringVar(&cfg.HTTP, "http", "", "`HOST:PORT` of the HTTP API (default "+node.DefaultHTTP+", or any free port)")
	f.StringVar(&cfg.PublicURL, "public-url", "", "`URL` at which others reach the API")
	f.StringSliceVar(&cfg.Network.Listen, "listen", nil, "`MULTIADDR` to accept peers on; repeatable")
	f.StringSliceVar(&cfg.Network.Join, "join", nil, "`MULTIADDR` of a node to join, from its /health; repeatable")
	f.StringSliceVar(&cfg.Network.Announce, "announce", nil, "`MULTIADDR` to give peers in place of those found; repeatable")
	f.StringSliceVar(&cfg.Network.Allow, "allow-peer", nil, "make the network private: admit only this `PEER_ID` and those joined; repeatable")
	f.BoolVar(&cfg.Network.MDNS, "mdns", false, "find nodes on the local network")
	f.StringVar(&cert, "wss-cert", "", "certificate `FILE` for a --listen address that ends in /tls/ws")
	f.StringVar(&key, "wss-key", "", "key `FILE` for that certificate")
	f.IntVar(&cfg.Network.ConnsPerIP, "conns-per-ip", p2p.DefaultConnsPerIP, "connections that one IP address may hold")
	f.DurationVar(&cfg.Network.SyncInterval, "sync-interval", p2p.DefaultSyncInterval, "pause between comparisons of all feeds with a peer")
	f.DurationVar(&cfg.Heartbeat, "heartbeat", issuer.DefaultHeartbeat, "how often the node renews its head")
	f.Int64Var(&poolMiB, "pool", feeds.DefaultPool>>20, "`MiB` shared by the feeds of issuers that no policy or grant names")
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
