package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-msgio"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// The names of Surety's protocols on libp2p.
const (
	syncProtocol = "/surety/sync/1"
	// Topic is the GossipSub topic. Each message is the JSON of a feed.Update.
	Topic = "surety/feeds/1"
)

// errMalformed marks bytes that no honest node would send.
var errMalformed = errors.New("malformed message")

// A stream carries one request and then replies until it closes. Each is JSON
// behind its length as a varint.
type op string

const (
	opMarks   op = "marks"   // what do you hold? Pages of Marks.
	opPull    op = "pull"    // I am at Marks: send the rest. Updates.
	opHold    op = "hold"    // I am Node, at Marks[0]: pull what you lack. Node, Time and Marks, once it is durable.
	opRecords op = "records" // credentials of Issuer by CIDs. Records.
	opCosign  op = "cosign"  // witness Issuer's head. Update and Cosignature.
	opAsk     op = "ask"     // put Question to Service. Node and Answer.
)

type request struct {
	Op     op          `json:"op"`
	Node   did.SCID    `json:"node,omitzero"`
	Marks  []feed.Mark `json:"marks,omitzero"`
	Issuer did.SCID    `json:"issuer,omitzero"`
	CIDs   []canon.CID `json:"cids,omitzero"`

	Service  string         `json:"service,omitzero"`
	Question jsontext.Value `json:"question,omitzero"`
}

type reply struct {
	Error       string         `json:"error,omitzero"`
	Node        did.SCID       `json:"node,omitzero"`
	Marks       []feed.Mark    `json:"marks,omitzero"`
	Update      *feed.Update   `json:"update,omitzero"`
	Records     [][]byte       `json:"records,omitzero"`
	Cosignature string         `json:"cosignature,omitzero"`
	Time        int64          `json:"time,omitzero"` // the peer's clock, in Unix seconds
	Answer      jsontext.Value `json:"answer,omitzero"`

	size int // on the wire
}

// decode is strict: unknown or repeated names and invalid Unicode are refused.
func decode(data []byte, v any) error {
	if err := json.Unmarshal(data, v, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

// stream frames messages, each of which must pass within messageTime.
type stream struct {
	network.Stream
	in msgio.ReadCloser
}

func frame(s network.Stream) stream {
	return stream{Stream: s, in: msgio.NewVarintReaderSize(s, maxMessage)}
}

func (s stream) send(v any) (int, error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = s.SetWriteDeadline(time.Now().Add(messageTime))
	}
	if err != nil {
		return 0, err
	}
	return len(data), msgio.NewVarintWriter(s).WriteMsg(data)
}

func (s stream) receive(v any) (int, error) {
	if err := s.SetReadDeadline(time.Now().Add(messageTime)); err != nil {
		return 0, err
	}
	data, err := s.in.ReadMsg()
	defer s.in.ReleaseMsg(data)
	if errors.Is(err, msgio.ErrMsgTooLarge) {
		return 0, fmt.Errorf("%w: %w", errMalformed, err)
	} else if err != nil {
		return 0, err
	}
	return len(data), decode(data, v)
}

// ask sends a request to a connected peer and passes each reply to fn.
func (n *Network) ask(ctx context.Context, p peer.ID, req request, fn func(reply) error) error {
	open, cancel := context.WithTimeout(network.WithNoDial(network.WithAllowLimitedConn(ctx, "sync"), "sync"), messageTime)
	defer cancel()
	raw, err := n.host.NewStream(open, p, syncProtocol)
	if err != nil {
		return err
	}
	s := frame(raw)
	abort := func() { _ = s.Reset() } // of a stream that has ended, this does nothing
	defer abort()
	defer context.AfterFunc(ctx, abort)()
	if _, err := s.send(req); err != nil {
		return err
	}
	_ = s.CloseWrite() // over QUIC this fails if the peer has already answered and closed
	for {
		var r reply
		if r.size, err = s.receive(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if r.Error != "" {
			return fmt.Errorf("the peer says: %.200q", r.Error)
		}
		if err := fn(r); err != nil {
			return err
		}
	}
}

// askOne is ask for a request that has one reply.
func (n *Network) askOne(ctx context.Context, p peer.ID, req request) (answer reply, err error) {
	err = n.ask(ctx, p, req, func(r reply) error {
		if answer.size > 0 {
			return fmt.Errorf("%w: a second reply to %s", errMalformed, req.Op)
		}
		answer = r
		return nil
	})
	if err == nil && answer.size == 0 {
		err = io.ErrUnexpectedEOF
	}
	return answer, err
}
