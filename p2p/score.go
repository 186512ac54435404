package p2p

import (
	"sync/atomic"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

const (
	graylist     = -500
	inspectEvery = 2 * time.Second
)

// scoring favours peers that stay and deliver first. The penalty for forgeries
// is squared: one takes a peer out of the mesh, and three get it ignored for
// about an hour. Traffic is too uneven to penalise a quiet peer.
func scoring(standing func(peer.ID) float64) (*pubsub.PeerScoreParams, *pubsub.PeerScoreThresholds) {
	hour := pubsub.ScoreParameterDecayWithBase(time.Hour, 10*time.Second, pubsub.DefaultDecayToZero)
	return &pubsub.PeerScoreParams{
			AppSpecificScore: standing, AppSpecificWeight: 10,
			DecayInterval: 10 * time.Second, DecayToZero: pubsub.DefaultDecayToZero, RetainScore: time.Hour,
			BehaviourPenaltyWeight: -1, BehaviourPenaltyThreshold: 16, BehaviourPenaltyDecay: 0.9,
			Topics: map[string]*pubsub.TopicScoreParams{Topic: {
				SkipAtomicValidation: true, TopicWeight: 1,
				TimeInMeshWeight: 0.1, TimeInMeshQuantum: time.Minute, TimeInMeshCap: 60,
				FirstMessageDeliveriesWeight: 0.1, FirstMessageDeliveriesDecay: hour, FirstMessageDeliveriesCap: 100,
				InvalidMessageDeliveriesWeight: -100, InvalidMessageDeliveriesDecay: hour,
			}},
		}, &pubsub.PeerScoreThresholds{
			GossipThreshold: -50, PublishThreshold: -200, GraylistThreshold: graylist, OpportunisticGraftThreshold: 1,
		}
}

func (g *gossip) inspect(scores map[peer.ID]float64) {
	var ignored int64
	for _, score := range scores {
		if score < graylist {
			ignored++
		}
	}
	g.ignored.Store(ignored)
}

// Rate gives a peer a standing from -1 to 1, by this node's own experience of
// it. That moves it into or out of the gossip mesh, and never silences it: a
// peer with poor advice may still bring a revocation.
func (n *Network) Rate(peerID string, standing float64) {
	if p, err := peer.Decode(peerID); err == nil {
		n.standings.Add(p, max(-1, min(1, standing)))
	}
}

func (n *Network) standing(p peer.ID) float64 {
	standing, _ := n.standings.Peek(p)
	return standing
}

// dropCounter counts the messages that GossipSub drops without telling anyone.
type dropCounter struct{ count atomic.Int64 }

func (d *dropCounter) DropRPC(rpc *pubsub.RPC, _ peer.ID) { d.count.Add(int64(len(rpc.Publish))) }

func (d *dropCounter) RejectMessage(_ *pubsub.Message, reason string) {
	if reason == pubsub.RejectValidationQueueFull || reason == pubsub.RejectValidationThrottled {
		d.count.Add(1)
	}
}

func (*dropCounter) OnNewOutboundStream(peer.ID, protocol.ID)             {}
func (*dropCounter) OnClosedOutboundStream(peer.ID)                       {}
func (*dropCounter) Join(string)                                          {}
func (*dropCounter) Leave(string)                                         {}
func (*dropCounter) Graft(peer.ID, string)                                {}
func (*dropCounter) Prune(peer.ID, string)                                {}
func (*dropCounter) ValidateMessage(*pubsub.Message)                      {}
func (*dropCounter) DeliverMessage(*pubsub.Message)                       {}
func (*dropCounter) DuplicateMessage(*pubsub.Message)                     {}
func (*dropCounter) ThrottlePeer(peer.ID)                                 {}
func (*dropCounter) RecvRPC(*pubsub.RPC)                                  {}
func (*dropCounter) SendRPC(*pubsub.RPC, peer.ID)                         {}
func (*dropCounter) SendRPCCompleted(*pubsub.RPC, peer.ID, time.Duration) {}
func (*dropCounter) UndeliverableMessage(*pubsub.Message)                 {}
