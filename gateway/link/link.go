// Package link carries a guard's line to a keeper in another process. It is one
// connection, upgraded from a request to the node's API, on which any number of
// calls are under way at once.
package link

import (
	"context"
	"io"
	"net/http"
	"net/rpc"
	"strings"
	"time"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/pins"
)

// Path is where the node's API takes links.
const Path = "/v1/admin/gate"

// protocol names the upgrade. Messages are gob, in which fields can be added
// and dropped; a change of meaning needs a new name.
const protocol = "surety-gate/1"

// Handler serves each link until its request's context ends. It belongs behind
// the owner's authentication.
func Handler(keeper *gateway.Keeper) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.EqualFold(r.Header.Get("Upgrade"), protocol) {
			w.Header().Set("Upgrade", protocol)
			http.Error(w, "this node speaks "+protocol+": run the same version of surety on both sides", http.StatusUpgradeRequired)
			return
		}
		keeper.Serve(func(node *gateway.Line) {
			conn, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			defer conn.Close()
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			// Calls under way still get their answers: only reading stops.
			_ = conn.SetDeadline(time.Time{})
			context.AfterFunc(ctx, func() {
				_ = conn.SetReadDeadline(time.Now())
				_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
			})
			server := rpc.NewServer()
			if server.RegisterName(service, &methods{ctx, node}) != nil {
				return
			}
			if _, err := io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+protocol+"\r\n\r\n"); err == nil {
				server.ServeConn(&watched{conn, cancel})
			}
		})
	})
}

// watched ends a connection's long polls as soon as nothing more can be read.
type watched struct {
	io.ReadWriteCloser
	ended func()
}

func (c *watched) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	if err != nil {
		c.ended()
	}
	return n, err
}

const service = "Node"

// methods is a gateway.Node in the shape that package rpc wants.
type methods struct {
	ctx  context.Context
	node *gateway.Line
}

func (m *methods) Attach(run gateway.Run, news *gateway.News) (err error) {
	*news, err = m.node.Attach(m.ctx, run)
	return err
}

func (m *methods) Prove(entry []byte, receipt *journal.Receipt) (err error) {
	*receipt, err = m.node.Prove(m.ctx, entry)
	return err
}

func (m *methods) Decide(word gateway.Word, _ *bool) error { return m.node.Decide(m.ctx, word) }

func (m *methods) Offer(listing pins.Listing, news *gateway.News) (err error) {
	*news, err = m.node.Offer(m.ctx, listing)
	return err
}

func (m *methods) Admit(calls []gateway.Call, rulings *[]gateway.Ruling) error {
	*rulings = m.node.AdmitAll(calls)
	return nil
}

func (m *methods) Stopped(_ bool, reason *string) (err error) {
	*reason, err = m.node.Stopped(m.ctx)
	return err
}

func (m *methods) Await(claim approvals.Claim, moved *bool) (err error) {
	*moved, err = m.node.Await(m.ctx, claim)
	return err
}

func (m *methods) Record(batch gateway.Batch, news *gateway.News) (err error) {
	*news, err = m.node.Record(m.ctx, batch)
	return err
}

func (m *methods) Watch(since gateway.Cursor, news *gateway.News) (err error) {
	*news, err = m.node.Watch(m.ctx, since)
	return err
}
