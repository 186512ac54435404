// Package resolve fetches what others publish on the web about themselves: DID
// documents and status lists.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Resolver serves one verdict. It fetches each URL once, and nothing outlasts
// it, so no cache can hide a revocation. It is not safe for concurrent use.
type Resolver struct {
	client  *egress.Client
	permit  func(context.Context) error
	fetched map[string]answer
	lists   map[[2]string]func() (vc.List, error) // by URL and issuer
}

type answer struct {
	data []byte
	err  error
}

// New returns a resolver. Permit, if not nil, is asked before each fetch.
func New(client *egress.Client, permit func(context.Context) error) *Resolver {
	return &Resolver{client: client, permit: permit, fetched: map[string]answer{}, lists: map[[2]string]func() (vc.List, error){}}
}

// Fetch returns what is at a URL, of at most limit bytes.
func (r *Resolver) Fetch(ctx context.Context, url string, limit int64) ([]byte, error) {
	if a, known := r.fetched[url]; known {
		return a.data, a.err
	}
	if len(r.fetched) >= maxFetches {
		return nil, fmt.Errorf("one verdict fetches at most %d documents", maxFetches)
	}
	var a answer
	if r.permit != nil {
		a.err = r.permit(ctx)
	}
	if a.err == nil {
		a.data, a.err = r.client.Fetch(ctx, url, limit)
	}
	r.fetched[url] = a
	return a.data, a.err
}

// Lists returns a source of status lists for trust.VerifyWith.
func (r *Resolver) Lists(ctx context.Context) trust.Lists {
	return func(url string, issuer vc.Issuer) (vc.List, error) {
		key := [2]string{url, issuer.DID()}
		if r.lists[key] == nil {
			r.lists[key] = sync.OnceValues(func() (vc.List, error) {
				data, err := r.Fetch(ctx, url, vc.MaxList)
				if err != nil {
					return vc.List{}, err
				}
				return vc.VerifyList(data, issuer, time.Now())
			})
		}
		return r.lists[key]()
	}
}

// Presented asks the did:web and did:key issuers that p trusts about their
// credentials, and returns the rest as they are.
func (r *Resolver) Presented(ctx context.Context, p trust.Policy, presented []jsontext.Value) (foreign, others []trust.Exhibit) {
	for _, data := range presented {
		c, err := vc.Parse(data)
		if err == nil {
			data = c.JSON()
		}
		switch e := (trust.Exhibit{CID: canon.Sum(data), Data: data}); {
		case err != nil || !p.Trusts(c.Issuer(), c.Type()):
			e.Facts.Unknown = "the policy does not trust its issuer for this type, so nothing was asked of it"
			others = append(others, e)
		case trust.IsForeign(c.Issuer()):
			e.Issuer, e.Facts = r.foreign(ctx, c)
			foreign = append(foreign, e)
		default:
			e.Facts.Unknown = "no feed held here records it for this agent"
			others = append(others, e)
		}
	}
	return foreign, others
}

// foreign returns the issuer of a credential, a did:web or a did:key, and what
// its lists say now. The issuer is nil if the facts say why.
func (r *Resolver) foreign(ctx context.Context, c vc.Parsed) (vc.Issuer, trust.Facts) {
	var issuer vc.Foreign
	resolved, err := r.DID(ctx, c.Issuer())
	if err == nil {
		err = json.Unmarshal(resolved.Document, &issuer.Document)
	}
	if err != nil {
		return nil, trust.Facts{Unknown: fmt.Sprintf("its issuer could not be resolved: %v", err)}
	}
	now := time.Now()
	if _, err := c.Verify(issuer, nil, now); err != nil {
		return issuer, trust.Facts{} // a forger's URLs are not fetched
	}
	facts := trust.ListFacts(c, func(url string) (vc.List, error) { return r.Lists(ctx)(url, issuer) })
	facts.AsOf = now.UTC().Truncate(time.Second) // others re-sign a list only when it changes
	return issuer, facts
}

// DID resolves a did:key, a did:web, or a did:webvh that has a domain.
func (r *Resolver) DID(ctx context.Context, id string) (did.Resolution, error) {
	switch {
	case strings.HasPrefix(id, "did:key:"):
		key, err := did.ParseKey(id)
		if err != nil {
			return did.Resolution{}, err
		}
		document, err := json.Marshal(did.KeyDocument(key))
		return did.Resolution{Document: document}, err
	case strings.HasPrefix(id, "did:web:"):
		return r.web(ctx, id)
	}
	log, err := r.log(ctx, id)
	if err != nil {
		return did.Resolution{}, err
	}
	return log.Resolution(), nil
}

func (r *Resolver) web(ctx context.Context, id string) (did.Resolution, error) {
	places, err := r.locate(id)
	var data []byte
	for _, at := range places {
		if data, err = r.Fetch(ctx, at, maxDocument); err == nil {
			break
		}
	}
	if err != nil {
		return did.Resolution{}, err
	}
	var document did.Document
	if err := json.Unmarshal(data, &document); err != nil {
		return did.Resolution{}, fmt.Errorf("the document of %s is malformed: %w", id, err)
	}
	if document.ID != id {
		return did.Resolution{}, fmt.Errorf("the document of %s calls itself %.200q", id, document.ID)
	}
	return did.Resolution{Document: data}, nil
}

// locate returns where a did:web is published. For development, its host may
// also be loopback, which the method forbids, and then speak plain http.
func (r *Resolver) locate(id string) ([]string, error) {
	escaped, _, _ := strings.Cut(strings.TrimPrefix(id, "did:web:"), ":")
	host, _ := url.PathUnescape(escaped) // malformed, it is no loopback
	name := (&url.URL{Host: host}).Hostname()
	addr, _ := netip.ParseAddr(name)
	development := r.client.AllowsPrivate() && (name == "localhost" || addr.IsLoopback())
	if development {
		id = strings.Replace(id, escaped, did.NoHost, 1)
	}
	at, err := did.URL(id)
	switch {
	case err != nil:
		return nil, err
	case development:
		return []string{"https://" + host + at.EscapedPath(), "http://" + host + at.EscapedPath()}, nil
	}
	return []string{at.String()}, nil
}

func (r *Resolver) log(ctx context.Context, id string) (*did.Log, error) {
	at, err := did.URL(id)
	if err != nil {
		return nil, err
	}
	if at.Host == did.NoHost {
		return nil, errors.New("this DID has no domain, so only a node that holds its log can resolve it: give --node URL, or --log FILE")
	}
	lines, err := r.Fetch(ctx, at.String(), did.MaxLog)
	if err != nil {
		return nil, err
	}
	log, err := did.ReadLog(lines, time.Now())
	if err != nil {
		return nil, err
	}
	if !log.Named(id) {
		return nil, fmt.Errorf("the log at %s is that of another DID", at)
	}
	if !log.Witnessed() {
		return log, nil
	}
	witnesses, err := r.Fetch(ctx, at.JoinPath("..", "did-witness.json").String(), did.MaxLog)
	if err != nil {
		return nil, err
	}
	return did.VerifyLog(lines, witnesses, time.Now())
}
