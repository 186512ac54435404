package node

import "github.com/surety-network/surety/node/console"

func (n *Node) openConsole() error {
	cfg := console.Config{
		Name: n.cfg.Name, URL: n.cfg.PublicURL, RemoteAdmin: n.cfg.RemoteAdmin,
		Registry: n.Registry, Verifier: n.Verifier, Keeper: n.Keeper, Governor: n.Steward.Governor,
		Network: n.Network, Directory: n.Directory, Log: n.cfg.Log,
	}
	if n.tcp != nil {
		cfg.Address = dialable(n.tcp)
	}
	console.Mount(n.API, cfg)
	return nil
}
