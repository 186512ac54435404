package node

import (
	"net/url"

	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/node/hosting"
)

type exposeParts struct {
	// Gateway lets others' agents in.
	Gateway *expose.Gateway
}

func (n *Node) openExpose() error {
	public, err := url.Parse(n.cfg.PublicURL)
	if err != nil {
		return err
	}
	n.Gateway, err = expose.Open(expose.Config{
		DB: n.DB, Keeper: n.Keeper, Self: httpsig.Origin{Public: public}, Dir: n.cfg.Dir, Log: n.cfg.Log,
		Agents: hosting.Callers{Verifier: n.Verifier, Registry: n.Registry, Policy: n.cfg.Policy, Reserve: n.reserve},
		Host:   hosting.Host{Registry: n.Registry, Log: n.cfg.Log},
		Strict: n.cfg.Policy.Require.Anything(),
	})
	if err != nil {
		return err
	}
	n.API.MountExpose(n.Gateway, n.Registry)
	n.parts = append(n.parts, n.Gateway.Run)
	return nil
}
