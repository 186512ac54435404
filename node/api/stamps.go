package api

import (
	"context"
	"net/http"
	"time"

	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/stamps"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// StampPage is a page of the node's timestamps.
type StampPage struct {
	Anchors []stamps.Record `json:"anchors"`
	Next    string          `json:"next,omitzero" doc:"Pass as after for the next page."`
}

// Included proves a credential's place in the node's feed.
type Included struct {
	Head   string `json:"head"`
	Anchor string `json:"anchor,omitzero" doc:"The id of the timestamp of this head: the first that covers the credential."`
	trust.Inclusion
}

type stampRef struct {
	ID string `path:"id" maxLength:"40"`
}

type credentialRef struct {
	CID string `path:"cid" maxLength:"100"`
}

// MountStamps adds the timestamps of the node's head, and the proofs that lead from a credential to one.
func (a *API) MountStamps(s *stamps.Stamper, lists *issuer.Lists) {
	Route(a.Public, "GET /v1/anchors", "List the OpenTimestamps proofs of the node's head", func(_ context.Context, in *listInput) (page StampPage, err error) {
		if page.Anchors, err = s.List(in.After, in.Limit); len(page.Anchors) == in.Limit {
			page.Next = page.Anchors[in.Limit-1].ID
		}
		return page, err
	})
	document(a, "/v1/anchors/{id}/head.txt", "text/plain; charset=utf-8", "Get a stamped head", func(_ context.Context, in *stampRef) ([]byte, error) {
		r, err := s.Get(in.ID)
		return []byte(r.Head), err
	})
	document(a, "/v1/anchors/{id}/head.txt.ots", "application/octet-stream", "Get its .ots file", func(_ context.Context, in *stampRef) ([]byte, error) {
		r, err := s.Get(in.ID)
		return r.Proof, err
	})
	Route(a.Admin, "POST /v1/admin/anchor", "Stamp the head now", func(ctx context.Context, _ *struct{}) (stamps.Record, error) { return s.Stamp(ctx) })
	Route(a.Admin, "POST /v1/admin/anchor/upgrade", "Collect the proofs that calendars have promised",
		func(ctx context.Context, _ *struct{}) (struct{}, error) { return struct{}{}, s.Upgrade(ctx) })
	Route(a.Public, "GET /v1/credentials/{cid}/inclusion", "Prove that the node's feed holds a credential, and since when",
		func(ctx context.Context, in *credentialRef) (Included, error) {
			return included(ctx, s, lists, canon.CID(in.CID))
		})
}

func included(ctx context.Context, s *stamps.Stamper, lists *issuer.Lists, credential canon.CID) (out Included, err error) {
	index, found, err := lists.Index(ctx, credential)
	if err != nil {
		return out, err
	} else if !found {
		return out, problem.New(http.StatusNotFound, "this node issued no credential with the CID %.80q", credential)
	}
	head, _ := s.Feeds.Head(s.Feeds.Self())
	out.Head = head.Note
	if out.Inclusion, err = s.Feeds.Inclusion(s.Feeds.Self(), index, head.Size); err != nil {
		return out, err
	}
	entry, _ := feed.ParseEntry([]byte(out.Entry)) // it was read to be indexed
	stamp, err := s.Covering(head.Origin, index, time.Unix(entry.Time, 0))
	if err == nil && stamp.ID != "" {
		out.Head, out.Anchor = stamp.Head, stamp.ID
		out.Inclusion, err = s.Feeds.Inclusion(s.Feeds.Self(), index, stamp.Size)
	}
	return out, err
}
