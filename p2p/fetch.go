package p2p

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// fetchPeers is how many peers are asked for a credential when its issuer is away.
const fetchPeers = 4

// connect reaches a node at the addresses on its card.
func (n *Network) connect(ctx context.Context, addrs []string) (peer.AddrInfo, error) {
	parsed, err := parseAddrs("a card", addrs)
	if err != nil {
		return peer.AddrInfo{}, err
	}
	infos, err := peer.AddrInfosFromP2pAddrs(parsed...)
	if err != nil || len(infos) != 1 {
		return peer.AddrInfo{}, errors.New("its card does not give the addresses of one peer")
	}
	return infos[0], n.dial(ctx, infos[0])
}

// greet connects to a peer and returns the node that it says it is.
func (n *Network) greet(ctx context.Context, p peer.AddrInfo) (did.SCID, error) {
	if err := n.dial(ctx, p); err != nil {
		return "", err
	}
	r, err := n.askOne(ctx, p.ID, request{Op: opHold, Node: n.ownName()})
	if err == nil && !r.Node.Valid() {
		err = errors.New("the peer gives no name")
	}
	return r.Node, err
}

// Reach checks that the peer at a card's addresses answers as the card's node.
func (n *Network) Reach(ctx context.Context, node did.SCID, addrs []string) error {
	p, err := n.connect(ctx, addrs)
	if err != nil {
		return err
	}
	answered, err := n.greet(ctx, p)
	if err == nil && answered != node {
		err = errors.New("another node answers at its addresses")
	}
	return err
}

// Connected reports whether the peer with this ID is connected and calls itself node.
func (n *Network) Connected(node did.SCID, peerID string) bool {
	p, err := peer.Decode(peerID)
	n.mu.Lock()
	defer n.mu.Unlock()
	l, ok := n.peers[p]
	return err == nil && ok && l.node == node
}

// Records fetches credentials by CID from their issuer, at the addresses on its
// card, and failing that from a few peers. It returns those that it got.
func (n *Network) Records(ctx context.Context, issuer did.SCID, addrs []string, cids []canon.CID) map[canon.CID][]byte {
	found := map[canon.CID][]byte{}
	from := func(p peer.ID) {
		missing := slices.DeleteFunc(slices.Clone(cids), func(id canon.CID) bool { return found[id] != nil })
		for page := range slices.Chunk(missing, maxRecords) {
			ctx, cancel := context.WithTimeout(ctx, confirmTime)
			r, err := n.askOne(ctx, p, request{Op: opRecords, Issuer: issuer, CIDs: page})
			cancel()
			n.report(p, err)
			for _, data := range r.Records {
				if id := canon.Sum(data); slices.Contains(page, id) {
					found[id] = data
				}
			}
		}
	}
	for _, p := range n.peersNamed(issuer) {
		from(p)
	}
	if len(found) < len(cids) {
		dialling, cancel := context.WithTimeout(ctx, confirmTime)
		if p, err := n.connect(dialling, addrs); err == nil {
			from(p.ID)
		}
		cancel()
	}
	for _, p := range n.sample(fetchPeers) {
		from(p)
	}
	return found
}

// peersNamed returns a few peers that call themselves node. An unlisted node has no card to find it by.
func (n *Network) peersNamed(node did.SCID) (peers []peer.ID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for p, l := range n.peers {
		if l.node == node {
			peers = append(peers, p)
		}
	}
	return pick(peers, fetchPeers)
}

// Cosigned is an issuer's head with a witness's note on it.
type Cosigned struct {
	Head feed.Head
	Note string
}

// Cosignature asks a witness, at the addresses on its card, to cosign its newest
// head of an issuer. The head is returned only if this node's copy contains it;
// one that contradicts the copy proves a fork.
func (n *Network) Cosignature(ctx context.Context, witness *did.Identity, addrs []string, issuer did.SCID) (Cosigned, error) {
	p, err := n.connect(ctx, addrs)
	if err != nil {
		return Cosigned{}, err
	}
	r, err := n.askOne(ctx, p.ID, request{Op: opCosign, Issuer: issuer})
	if err != nil {
		return Cosigned{}, err
	}
	if r.Update == nil || r.Update.Issuer != issuer || r.Update.Segment == nil || r.Update.Segment.Span != nil {
		return Cosigned{}, fmt.Errorf("%w: not a head of the issuer", errMalformed)
	}
	checked, out, err := n.ingest(*r.Update)
	if out.Behind || errors.Is(err, feeds.ErrUnknown) {
		if err = n.pull(ctx, p.ID, issuer); err == nil {
			checked, out, err = n.ingest(*r.Update)
		}
	}
	if err != nil {
		return Cosigned{}, err
	}
	if out.After.Fork || out.After.Size < checked.Head.Size {
		return Cosigned{}, errors.New("the witness's head is not part of the feed held here")
	}
	return Cosigned{Head: *checked.Head, Note: r.Cosignature}, checked.Head.VerifyCosignature(r.Cosignature, witness)
}

func (n *Network) ingest(u feed.Update) (*feeds.Checked, feeds.Outcome, error) {
	checked, err := n.feeds.Check(u, time.Now())
	if err != nil {
		return nil, feeds.Outcome{}, err
	}
	out, err := n.feeds.Keep(checked)
	n.gossip.kept(checked, out)
	return checked, out, err
}
