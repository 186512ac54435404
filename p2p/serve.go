package p2p

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/trust/feed"
)

// serve answers one request.
func (n *Network) serve(raw network.Stream) {
	s, p := frame(raw), raw.Conn().RemotePeer()
	allowance := n.allowance(p)
	if !allowance.requests.Allow() || !n.tasks.enter() {
		_ = s.Reset() // the peer sees the failure
		return
	}
	defer n.tasks.leave()
	ctx := n.tasks.ctx
	send := func(r reply) error {
		size, err := s.send(r)
		if err != nil {
			return err
		}
		return allowance.served.WaitN(ctx, size)
	}
	var req request
	_, err := s.receive(&req)
	if err == nil {
		err = n.answer(ctx, p, req, send)
	}
	// Closing without an error would tell the peer that it has everything.
	if err != nil && send(reply{Error: err.Error()}) != nil {
		err = errors.Join(err, s.Reset())
	}
	_ = s.Close() // fails only if the peer has gone
	n.report(p, err)
}

func (n *Network) answer(ctx context.Context, p peer.ID, req request, send func(reply) error) error {
	if len(req.Marks) > marksPerPage || len(req.CIDs) > maxRecords {
		return fmt.Errorf("%w: too many marks or CIDs", errMalformed)
	}
	switch req.Op {
	case opMarks:
		for page := range slices.Chunk(n.feeds.Marks(), marksPerPage) {
			if err := send(reply{Marks: page}); err != nil {
				return err
			}
		}
		return nil
	case opPull:
		for _, have := range req.Marks {
			if err := n.feeds.Serve(have, func(u feed.Update) error { return send(reply{Update: &u}) }); err != nil {
				return err
			}
		}
		return nil
	case opHold:
		return n.answerHold(ctx, p, req, send)
	case opRecords:
		return n.answerRecords(req, send)
	case opCosign:
		return n.answerCosign(req, send)
	case opAsk:
		return n.answerService(ctx, req, send)
	}
	return fmt.Errorf("unknown op %.20q", req.Op)
}

func (n *Network) answerHold(ctx context.Context, p peer.ID, req request, send func(reply) error) error {
	n.introduce(p, req.Node)
	r := reply{Node: n.ownName()}
	if len(req.Marks) > 0 {
		n.awaitGossip(ctx, req.Marks[0])
		if err := n.catchUp(ctx, p, req.Marks[:1]); err != nil {
			return err
		}
		r.Marks = []feed.Mark{n.feeds.Mark(req.Marks[0].Issuer)}
	}
	r.Time = time.Now().Unix()
	return send(r)
}

// awaitGossip spares a pull of new entries, which the asker has just gossiped too.
func (n *Network) awaitGossip(ctx context.Context, theirs feed.Mark) {
	ctx, cancel := context.WithTimeout(ctx, gossipTime)
	defer cancel()
	for ctx.Err() == nil {
		changed := n.feeds.Changed()
		if have := n.feeds.Mark(theirs.Issuer); have.Version != theirs.Version || have.Size >= theirs.Size {
			return
		}
		nudge(n.gossip.inbox.lane(theirs.Issuer).hurry)
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

func (n *Network) answerRecords(req request, send func(reply) error) error {
	r := reply{Records: [][]byte{}}
	for _, id := range req.CIDs {
		if data, err := n.feeds.Record(req.Issuer, id); err != nil {
			return err
		} else if data != nil {
			r.Records = append(r.Records, data)
		}
	}
	return send(r)
}

// answerCosign vouches only for a head that is held in full, and so is
// consistent with every head that this node has seen of the issuer.
func (n *Network) answerCosign(req request, send func(reply) error) error {
	head, whole := n.feeds.Head(req.Issuer)
	if !whole || head.Size == 0 || n.feeds.Mark(req.Issuer).Fork {
		return errors.New("this node holds no whole, unforked feed of that issuer")
	}
	note, err := n.cosigner.Cosign(head)
	if err != nil {
		return err
	}
	return send(reply{Update: &feed.Update{Issuer: req.Issuer, Segment: &feed.Segment{Head: head.Note}}, Cosignature: note})
}
