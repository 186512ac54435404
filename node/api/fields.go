package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/trust/canon"
)

// Field is a task pack that has been added.
type Field struct {
	pack.Shelved `json:",inline"`
	AuthorKey    string   `json:"author_key,omitzero" doc:"Shown once. As the bearer token, it removes the pack."`
	Notes        []string `json:"notes,omitempty" doc:"What was assumed or passed over."`
}

// FieldPage is a page of the node's task packs.
type FieldPage struct {
	Fields []pack.Shelved `json:"fields"`
	Next   canon.CID      `json:"next,omitzero" doc:"Pass as after for the next page."`
}

type fieldRoutes struct {
	*examiner.Examiner
	owners, strangers *rate.Limiter
}

func (a *API) mountFields(e *examiner.Examiner) {
	routes := fieldRoutes{e, rate.NewLimiter(1, 50), rate.NewLimiter(rate.Every(time.Minute), 50)}
	Route(a.Public, "POST /v1/fields", "Add a task pack, as JSON or JSON Lines (the operator also as CSV or XLSX)", routes.add, Created)
	Route(a.Public, "GET /v1/fields", "List the task packs on offer, without their tasks", routes.list)
	Route(a.Public, "GET /v1/fields/{id}", "Describe a task pack, without its tasks", routes.get)
	Route(a.Public, "DELETE /v1/fields/{id}", "Remove a task pack (admin token or author_key)", routes.remove)
}

type fieldInput struct {
	Agent   string `query:"agent" maxLength:"1024" doc:"The agent whose owner brings the pack, with the owner's token."`
	Private bool   `query:"private" doc:"Offer it to no other owner."`

	body io.Reader
}

// Resolve leaves the body unread until it is known how much the caller may send.
func (in *fieldInput) Resolve(ctx huma.Context) []error {
	in.body = ctx.BodyReader()
	return nil
}

func (routes fieldRoutes) add(ctx context.Context, in *fieldInput) (Field, error) {
	by := pack.Deposit{Author: pack.Anonymous, Listed: !in.Private, Key: keys.NewToken("author")}
	limit, allowed, filename := pack.MaxAnonymous, routes.strangers, "pack.json"
	if caller(ctx).admin {
		by.Author, limit, filename = pack.Operator, pack.MaxBytes, "pack"
	} else if in.Agent != "" {
		agent, err := owned(ctx, routes.Registry, in.Agent)
		if err != nil {
			return Field{}, err
		}
		by.Author, by.Agent, limit, allowed = pack.Owner, agent.ID, pack.MaxBytes, routes.owners
	}
	if err := allow(ctx, allowed); err != nil {
		return Field{}, err
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(in.body), int64(limit)))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return Field{}, problem.New(http.StatusRequestEntityTooLarge, "a pack has at most %d MiB, or %d MiB with no ?agent= and no admin token", pack.MaxBytes>>20, pack.MaxAnonymous>>20)
	} else if err != nil {
		return Field{}, err
	}
	var added Field
	p, err := routes.Packs.Get(string(canon.Sum(data))) // the command sends a pack in the form that its version names
	if err != nil {
		if p, added.Notes, err = pack.Read(data, filename, pack.Options{}); err != nil {
			return Field{}, problem.New(http.StatusUnprocessableEntity, "%v", err)
		}
	}
	row, err := routes.Packs.Put(p, by)
	if errors.Is(err, pack.ErrFull) {
		return Field{}, problem.New(http.StatusInsufficientStorage, "%v", err)
	}
	if added.Shelved = shown(ctx, row); row.Opens(by.Key) {
		added.AuthorKey = by.Key
	}
	return added, err
}

func shown(ctx context.Context, row pack.Shelved) pack.Shelved {
	if row.KeyHash = nil; !caller(ctx).admin {
		row.Agents = nil
	}
	return row
}

func (routes fieldRoutes) list(ctx context.Context, in *listInput) (page FieldPage, err error) {
	rows, err := routes.Packs.List(in.After, in.Limit, func(row pack.Shelved) bool { return row.Listed || caller(ctx).admin })
	for _, row := range rows {
		page.Fields = append(page.Fields, shown(ctx, row))
	}
	if len(rows) == in.Limit {
		page.Next = rows[len(rows)-1].ID
	}
	return page, err
}

type fieldRef struct {
	ID string `path:"id" maxLength:"200" doc:"The pack's id or name."`
}

// find shows a private pack only to one who knows its version, as its credentials give it.
func (routes fieldRoutes) find(ctx context.Context, ref string) (pack.Shelved, error) {
	row, err := routes.Packs.Find(ref)
	if errors.Is(err, pack.ErrNotFound) || err == nil && !row.Listed && !caller(ctx).admin && ref != string(row.ID) {
		err = problem.New(http.StatusNotFound, "this node offers no pack %.80q", ref)
	}
	return row, err
}

func (routes fieldRoutes) get(ctx context.Context, in *fieldRef) (pack.Shelved, error) {
	row, err := routes.find(ctx, in.ID)
	return shown(ctx, row), err
}

func (routes fieldRoutes) remove(ctx context.Context, in *fieldRef) (pack.Shelved, error) {
	row, err := routes.find(ctx, in.ID)
	if who := caller(ctx); err == nil && !who.admin && !row.Opens(who.token) {
		err = who.refuse("the pack's author_key or the admin token")
	}
	if err != nil {
		return pack.Shelved{}, err
	}
	return shown(ctx, row), routes.Packs.Remove(row.ID)
}
