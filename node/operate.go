package node

import (
	"context"

	"github.com/surety-network/surety/node/doctor"
	"github.com/surety-network/surety/node/footprint"
)

// openOperations comes last, so that it can report on every other part.
func (n *Node) openOperations() error {
	signs := func() error {
		_, _, err := n.Issuer.Signer()
		return err
	}
	patient := doctor.Patient{Dir: n.cfg.Dir, Policy: n.cfg.Policy, Feeds: n.Feeds, Network: n.Network, Signs: signs}
	n.API.MountOperations(patient, n.DB, n.Keeper.Journal)

	if n.cfg.Alone {
		n.parts = append(n.parts, func(ctx context.Context) error {
			footprint.Keep(ctx, n.DB)
			return nil
		})
	}

	m := n.API.Metrics
	m.Gauge("signing", "1 unless a restore, a fork or a lost key holds the node.", func() float64 {
		if signs() != nil {
			return 0
		}
		return 1
	})
	m.Gauge("peers", "Connected nodes.", func() float64 { return float64(n.Network.Presence().Peers) })
	m.Gauge("feeds", "Feeds held.", func() float64 { return float64(n.Feeds.Usage().Feeds) })
	m.Gauge("feed_entries", "Entries in the node's own feed.", func() float64 { return float64(n.Feeds.Mark(n.Feeds.Self()).Size) })
	m.Gauge("pool_used_bytes", "Bytes charged to strangers' feeds.", func() float64 { return float64(n.Feeds.Usage().Used) })
	m.Gauge("store_bytes", "Size of the store, as of the last minute.", func() float64 { return float64(n.DB.Size()) })
	m.Counter("gossip_dropped_total", "Gossip dropped by full queues or allowances.", func() float64 { return float64(n.Network.Presence().Dropped) }, nil)
	m.Counter("connections_refused_total", "Connections turned away by limits.", func() float64 { return float64(n.Network.Presence().Refused) }, nil)
	return nil
}
