package p2p

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// Config is how a node meets others. With the zero Config it listens on
// loopback and dials only peers that it has saved.
type Config struct {
	Listen   []string // multiaddrs
	Announce []string // multiaddrs to give out in place of those that it finds
	Join     []string // multiaddrs that end in /p2p/ID
	// Allow, if not empty, makes the network private: only these peer IDs connect.
	Allow []string
	MDNS  bool
	// TLS serves the Listen addresses that end in /tls/ws.
	TLS *tls.Config
	// DialPrivate lets the node dial any private address that a peer gives out.
	DialPrivate bool
	// ConnsPerIP is how many connections one address may hold; 0 for DefaultConnsPerIP.
	ConnsPerIP int
	// SyncInterval is the pause between comparisons with a peer; 0 for DefaultSyncInterval.
	SyncInterval time.Duration
	// Offline makes the node neither listen nor dial.
	Offline bool
	// Transports, if set, replaces QUIC, TCP and WebSocket.
	Transports libp2p.Option
}

// settings is a Config, parsed.
type settings struct {
	Config
	listen, announce []ma.Multiaddr
	join             []peer.AddrInfo
	allow            map[peer.ID]bool
}

func (c Config) parse() (s settings, err error) {
	s.Config = c
	if s.ConnsPerIP <= 0 {
		s.ConnsPerIP = DefaultConnsPerIP
	}
	if s.SyncInterval <= 0 {
		s.SyncInterval = DefaultSyncInterval
	}
	if s.listen, err = parseAddrs("--listen", c.Listen); err != nil {
		return s, err
	}
	if s.announce, err = parseAddrs("--announce", c.Announce); err != nil {
		return s, err
	}
	join, err := parseAddrs("--join", c.Join)
	if err != nil {
		return s, err
	}
	if s.join, err = peer.AddrInfosFromP2pAddrs(join...); err != nil {
		return s, fmt.Errorf("--join needs an address that ends in /p2p/ID, as in the other node's /health: %w", err)
	}
	if len(c.Allow) == 0 {
		return s, nil
	}
	s.allow = map[peer.ID]bool{}
	for _, text := range c.Allow {
		id, err := peer.Decode(text)
		if err != nil {
			return s, fmt.Errorf("--allow-peer %q is not a peer ID (12D3Koo...): %w", text, err)
		}
		s.allow[id] = true
	}
	for _, info := range s.join {
		s.allow[info.ID] = true
	}
	return s, nil
}

func parseAddrs(flag string, texts []string) (addrs []ma.Multiaddr, err error) {
	for _, text := range texts {
		addr, err := ma.NewMultiaddr(text)
		if err != nil {
			return nil, fmt.Errorf("%s needs a multiaddr such as /ip4/192.0.2.1/tcp/4001: %w", flag, err)
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}
