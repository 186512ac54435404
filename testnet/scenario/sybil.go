package scenario

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/forge"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
)

func sybil(p *testnet.Play) {
	const identities, flooders, waves, mib = 10_000, 10, 10, 1 << 20
	const pool = 128 * mib // too small for them all
	net := network{p, p.Processes()}
	nodes := testnet.Must(net.Grow(p.Ctx, 2, func(n *testnet.Node) { n.Config.Pool = pool }))
	honest, victim := nodes[0], nodes[1]
	agents := net.agents(waves+1, honest)
	spared, doomed := agents[0], agents[1:]
	disk, memory := testnet.Must(victim.Disk()), testnet.Must(victim.Memory(p.Ctx))

	p.Say("%d peers gossip %d made-up nodes to node %s, each of which revokes an honest agent and warns against it.", flooders, identities, victim.Name)
	p.Say("Meanwhile node %s, which no policy names, revokes %d of its own.", honest.Name, waves)
	peers := make([]*forge.Peer, flooders)
	for i := range peers {
		peers[i] = testnet.Must(forge.Dial(p.Ctx, victim.Addr))
		p.Cleanup(peers[i].Close)
	}
	slander := []feed.Entry{{Kind: feed.KindRevoke, Subject: string(spared.ID)}, {Kind: feed.KindWarn, Subject: string(spared.ID)}}
	var peak int64
	var slowest time.Duration
	for _, agent := range doomed {
		for range identities / waves {
			message := testnet.Must(json.Marshal(testnet.Must(forge.Newcomer(slander...))))
			testnet.Check(peers[p.Rand.IntN(flooders)].Gossip(p.Ctx, message))
		}
		began := time.Now()
		net.revoke(honest, agent)
		p.Await(patience, func() bool { return net.status(victim, agent) == trust.Revoked })
		slowest, peak = max(slowest, time.Since(began)), max(peak, testnet.Must(victim.Memory(p.Ctx)))
	}

	health := testnet.Must(victim.Health(p.Ctx))
	p.Claim("the pool fills and takes no more", health.Used > pool/2 && health.Used <= pool && health.Feeds < identities,
		"%d feeds held, charged %d of %d MiB", health.Feeds, health.Used/mib, pool/mib)
	disk = testnet.Must(victim.Disk()) - disk
	p.Claim("disk stays within the pool", disk <= pool, "it grew by %d MiB", disk/mib)
	p.Claim("memory stays within the pool", peak-memory <= pool, "it grew by %d MiB at most", (peak-memory)/mib)
	lost := net.dissent(nodes, trust.Revoked, doomed)
	p.Claim("honest revocations arrive during the flood", lost == 0, "%d of %d lost; the slowest took %s", lost, waves, slowest.Round(time.Millisecond))
	net.agree("the made-up nodes' words weigh nothing", nodes, trust.Good, spared)
}
