package p2p

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/did"
)

// A Service answers the questions that other parts of a node ask of its peers.
// Both question and answer are JSON, and the asker sees an error's text.
type Service func(ctx context.Context, question []byte) (answer []byte, err error)

// Offer answers the questions put under a name. They count against the asking peer's allowance.
func (n *Network) Offer(name string, service Service) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.services[name] = service
}

// Ask puts a question to a node, at the addresses on its card.
func (n *Network) Ask(ctx context.Context, node did.SCID, addrs []string, service string, question []byte) ([]byte, error) {
	p, err := n.connect(ctx, addrs)
	if err != nil {
		return nil, err
	}
	r, err := n.askOne(ctx, p.ID, request{Op: opAsk, Service: service, Question: question})
	if n.report(p.ID, err); err == nil && r.Node != node {
		err = errors.New("another node answers at its addresses")
	}
	return r.Answer, err
}

func (n *Network) answerService(ctx context.Context, req request, send func(reply) error) error {
	n.mu.Lock()
	service := n.services[req.Service]
	n.mu.Unlock()
	if service == nil {
		return fmt.Errorf("this node does not offer %.40q", req.Service)
	}
	ctx, cancel := context.WithTimeout(ctx, messageTime)
	defer cancel()
	answer, err := service(ctx, req.Question)
	if err != nil {
		return err
	}
	return send(reply{Node: n.feeds.Self(), Answer: jsontext.Value(answer)})
}
