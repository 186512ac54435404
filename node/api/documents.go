package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust/did"
)

const (
	keySetPath = ".well-known/jwks.json"
	typeJSON   = "application/json"
	typeLog    = "text/jsonl"
	typeDID    = "application/did+json"
	typeVC     = "application/vc+ld+json"
)

type documentRoutes struct {
	*registry.Registry
	signs *rate.Limiter // cards signed for requests without a token
}

// MountDocuments adds what other people's software fetches: DID logs and
// documents, status lists, and agent cards with the key that signs them.
func (a *API) MountDocuments(r *registry.Registry, lists *issuer.Lists) {
	routes := documentRoutes{Registry: r, signs: rate.NewLimiter(100, 1000)}
	document(a, "/.well-known/did.jsonl", typeLog, "Get the node's did:webvh log", func(context.Context, *struct{}) ([]byte, error) {
		return logBytes(r.Issuer.Identity())
	})
	document(a, "/.well-known/did.json", typeDID, "Get the node's parallel did:web document", routes.nodeWeb)
	document(a, "/"+keySetPath, typeJSON, "Get the key that signs agent cards", routes.keySet)
	document(a, "/agents/{id}/did.jsonl", typeLog, "Get the did:webvh log of an agent or a node whose feed is held", routes.log)
	document(a, "/agents/{id}/did.json", typeDID, "Get an agent's parallel did:web document", routes.agentWeb)
	document(a, "/agents/{id}/.well-known/agent-card.json", typeJSON, "Get the node's signed A2A card for an agent", routes.signedCard)
	document(a, "/v1/agents/{id}/card", typeJSON, "Get the card by which an agent registered, as it was received", routes.receivedCard)
	for _, path := range []string{issuer.ListsPath, issuer.StockListsPath} {
		document(a, "/"+path+"/{purpose}/{list}", typeVC, "Get a Bitstring Status List", func(ctx context.Context, in *listRef) ([]byte, error) {
			data, err := lists.Serve(ctx, path, in.Purpose, in.List)
			if errors.Is(err, issuer.ErrNoList) {
				err = problem.New(http.StatusNotFound, "%v", err)
			}
			return data, err
		})
	}
}

type listRef struct {
	Purpose string `path:"purpose" enum:"revocation,suspension"`
	List    uint64 `path:"list"`
}

type file struct {
	Type   string `header:"Content-Type"`
	Cache  string `header:"Cache-Control"`
	Origin string `header:"Access-Control-Allow-Origin"`
	Body   []byte
}

// document adds a public route whose bytes go out as they are. No cache may hold
// them back, since they carry revocations and changes of key.
func document[In any](a *API, path, contentType, summary string, get func(context.Context, *In) ([]byte, error)) {
	op := huma.Operation{Method: http.MethodGet, Path: path, Summary: summary, OperationID: huma.GenerateOperationID(http.MethodGet, path, new(struct{}))}
	op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{contentType: {}}}}
	huma.Register(a.Public, op, func(ctx context.Context, in *In) (*file, error) {
		data, err := get(ctx, in)
		if err != nil {
			return nil, asProblem(ctx, err)
		}
		return &file{Type: contentType, Cache: "no-cache", Origin: "*", Body: data}, nil
	})
}

func logBytes(id *did.Identity, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return id.Bytes(), nil
}

func (routes documentRoutes) log(_ context.Context, in *AgentRef) ([]byte, error) {
	agent, facts, err := routes.Find(in.ID)
	if err != nil {
		return nil, err
	}
	if facts.Listed {
		return logBytes(routes.Issuer.Feeds.AgentLog(agent))
	}
	node, err := routes.Issuer.Feeds.Identity(agent.ID)
	if err == nil && node == nil {
		err = problem.New(http.StatusNotFound, "no feed held here records %s", agent.ID)
	}
	return logBytes(node, err)
}

func (routes documentRoutes) nodeWeb(context.Context, *struct{}) ([]byte, error) {
	id, err := routes.Issuer.Identity()
	if err != nil {
		return nil, err
	}
	return routes.web(id, "")
}

func (routes documentRoutes) agentWeb(_ context.Context, in *AgentRef) ([]byte, error) {
	agent, _, err := routes.Own(in.ID)
	if err != nil {
		return nil, err
	}
	id, err := routes.Issuer.Feeds.AgentLog(agent)
	if err != nil {
		return nil, err
	}
	return routes.web(id, ":agents:"+string(agent.ID))
}

func (routes documentRoutes) web(id *did.Identity, path string) ([]byte, error) {
	location := routes.Issuer.Location()
	if location == did.NoHost {
		return nil, problem.New(http.StatusNotFound, "this node has no domain, and so no did:web: start it with --public-url, or read did.jsonl")
	}
	d, err := id.Web(location + path)
	if err != nil {
		return nil, err
	}
	return json.Marshal(d)
}

func (routes documentRoutes) keySet(context.Context, *struct{}) ([]byte, error) {
	id, err := routes.Issuer.Identity()
	if err != nil {
		return nil, err
	}
	keys := id.Current()
	key := jose.JSONWebKey{Key: keys.Signing.Ed25519(), KeyID: keys.SigningID, Algorithm: string(jose.EdDSA), Use: "sig"}
	return json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key}})
}

func (routes documentRoutes) signedCard(ctx context.Context, in *AgentRef) ([]byte, error) {
	agent, _, err := routes.Own(in.ID)
	if err = cmp.Or(err, allow(ctx, routes.signs)); err != nil {
		return nil, err
	}
	return routes.SignedCard(agent, routes.Issuer.URL(keySetPath))
}

func (routes documentRoutes) receivedCard(_ context.Context, in *AgentRef) ([]byte, error) {
	agent, _, err := routes.Own(in.ID)
	if err != nil {
		return nil, err
	}
	return routes.ReceivedCard(agent)
}
