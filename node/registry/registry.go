// Package registry holds the agents that are registered at this node, and
// issues the credentials that it can check for itself.
package registry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
)

const (
	registrations = store.Table[Registration]("agent")
	names         = store.Table[did.SCID]("agent-name") // by folded name; never freed

	// TesterName is that of the agent with which the node tests others. Nobody else can take it.
	TesterName = "surety-tester"
)

// Registration is what this node knows of an agent beyond its public feed.
type Registration struct {
	ID     did.SCID `json:"id"`
	MCPURL string   `json:"mcp_url,omitzero"`
	// Site is the URL whose host the owner is to prove: that on its card, or else MCPURL.
	Site       string    `json:"site,omitzero"`
	Alias      string    `json:"alias,omitzero"` // a did:web on that host
	Owner      Owner     `json:"owner,omitzero"`
	Registered time.Time `json:"registered"`
	TokenHash  []byte    `json:"token_hash"`
	Challenge  string    `json:"challenge,omitzero"`
	Watched    bool      `json:"watched,omitzero"` // upkeep rechecks its servers
	Tokenless  bool      `json:"tokenless,omitzero"`

	hiring Hiring // of a new one
}

// Owner is how to reach an agent's owner. It stays on this node.
type Owner struct {
	Name     string         `json:"name,omitzero" maxLength:"200"`
	Contact  string         `json:"contact,omitzero" maxLength:"200"`
	Telegram jsontext.Value `json:"telegram_chat_id,omitzero" doc:"Kept for the operator; the node sends nothing there."`
	Webhook  string         `json:"webhook,omitzero" maxLength:"2000" doc:"Kept for the operator; the node sends nothing there."`
}

// Registry is the agents of one node.
type Registry struct {
	DB     *store.DB
	Issuer *issuer.Issuer
	Egress *egress.Client
	// Custody derives the seeds of agents whose owners hold only a token, and
	// the key under which owners' identifiers are hashed.
	Custody proof.SecretKey

	turns turns
	tally tally
}

// Request asks for an agent to be registered.
type Request struct {
	Name   string `json:"name,omitzero" doc:"Unique on this node, and bound to the agent for good. Required, unless a card gives it."`
	MCPURL string `json:"mcp_url,omitzero" maxLength:"2000" doc:"Its MCP endpoint. An agent that is only a client has none."`
	Owner  Owner  `json:"owner,omitzero"`
	Alias  string `json:"did,omitzero" maxLength:"1024" doc:"A did:web that it has on the host of mcp_url. Once the domain is proven, this node finds the agent by it too."`
	DIDLog string `json:"did_log,omitzero" doc:"Its did.jsonl, if the owner holds the keys. Otherwise this node makes and keeps them."`

	Card      jsontext.Value `json:"card,omitzero" doc:"A signed agent card, in place of name and mcp_url. A card may also be the whole body."`
	PublicKey jsontext.Value `json:"public_key,omitzero" doc:"The key or JWK set of an A2A card that does not carry its key."`

	Hiring Hiring `json:"-"`
}

// Hiring makes a new agent the child of another.
type Hiring struct {
	Parent did.SCID
	// Tokenless withholds the owner's token for good: a parent must not speak as its child's owner.
	Tokenless bool
	// File runs in the update that registers the child.
	File func(*store.Tx) error
}

// Registered is the answer to a Request.
type Registered struct {
	ID         did.SCID   `json:"id"`
	DID        string     `json:"did"`
	Alias      string     `json:"also_known_as,omitzero" doc:"The did of the request."`
	Name       string     `json:"name"`
	OwnerToken string     `json:"owner_token,omitzero" doc:"Shown once; the node keeps only its hash. A newer card of a known agent gets none."`
	Gateway    string     `json:"gateway,omitzero" doc:"Where callers that the operator allows reach its server, once that is scanned."`
	Challenge  *Challenge `json:"domain_challenge,omitzero"`
}

// Register adds an agent and issues its first credential.
func (r *Registry) Register(ctx context.Context, req Request) (Registered, error) {
	if len(req.Owner.Telegram) > feed.MaxText {
		return Registered{}, problem.Invalid("owner.telegram_chat_id", "use at most %d bytes", feed.MaxText)
	}
	if req.Card != nil {
		return r.registerCard(ctx, req)
	}
	name, endpoint := strings.TrimSpace(req.Name), strings.TrimSpace(req.MCPURL)
	if err := checkName(name); err != nil {
		return Registered{}, err
	}
	if err := r.Egress.Check(endpoint); err != nil && endpoint != "" {
		return Registered{}, problem.Invalid("mcp_url", "%v", err)
	}
	if err := checkAlias(req.Alias, endpoint); err != nil {
		return Registered{}, err
	}
	row := Registration{MCPURL: endpoint, Site: endpoint, Alias: req.Alias, Owner: req.Owner, Tokenless: req.Hiring.Tokenless, hiring: req.Hiring}
	return r.enrol(ctx, name, req.DIDLog, row, nil)
}

// enrol stores a new agent, and its card if it has one.
func (r *Registry) enrol(ctx context.Context, name, log string, row Registration, card *heldCard) (Registered, error) {
	id, err := r.Identity(name, log)
	if err != nil {
		return Registered{}, err
	}
	row.ID, row.Registered, row.Challenge = id.SCID, time.Now().UTC(), "surety-challenge-"+rand.Text()
	token := row.newToken()
	err = r.Issuer.Update(ctx, func(tx *store.Tx) error {
		if err := claim(tx, name, id.SCID); err != nil {
			return err
		}
		joined := feed.Entry{Kind: feed.KindAgent, Subject: string(id.SCID), Name: name, Log: string(id.Bytes()), Parent: row.hiring.Parent}
		claims := trust.Registration{ID: id.DID(), Name: name, KeyID: id.Current().SigningID}
		_, err := r.Issuer.Issue(tx, id.SCID, claims, registrationValidity, joined)
		if err == nil && row.hiring.File != nil {
			err = row.hiring.File(tx)
		}
		if card != nil {
			err = errors.Join(err, cards.Put(tx, string(id.SCID), *card))
		}
		return errors.Join(err, registrations.Put(tx, string(id.SCID), row), renewals.add(tx, id.SCID, row.Registered))
	})
	out := r.registered(row, id.DID(), name)
	out.OwnerToken = token
	return out, err
}

func (r *Registry) registered(row Registration, agentDID, name string) Registered {
	out := Registered{ID: row.ID, DID: agentDID, Alias: row.Alias, Name: name}
	if row.MCPURL != "" {
		out.Gateway = r.Gateway(row.ID)
	}
	if row.Site != "" {
		out.Challenge = new(row.challenge(row.Site))
	}
	return out
}

// Gateway returns the URL at which this node relays calls to an agent's server.
func (r *Registry) Gateway(id did.SCID) string { return r.Issuer.URL("gw", string(id), "mcp") }

// Tester returns the keys of the node's tester, which it registers at first need.
func (r *Registry) Tester(ctx context.Context) (keys.Agent, error) {
	defer r.turns.take(TesterName)()
	_, known, err := names.Read(r.DB, TesterName)
	if err == nil && !known {
		_, err = r.enrol(ctx, TesterName, "", Registration{}, nil)
	}
	if err != nil {
		return keys.Agent{}, err
	}
	agent, _, err := r.Find(TesterName)
	if err != nil {
		return keys.Agent{}, err
	}
	id, err := r.Issuer.Feeds.AgentLog(agent)
	if err != nil {
		return keys.Agent{}, err
	}
	signing, _, _ := r.Seed(TesterName).Secrets(id, TesterName)
	return signing, nil
}

func checkName(name string) error {
	if _, err := did.ParseSCID(name); err == nil || strings.HasPrefix(name, "did:") {
		return problem.Invalid("name", "it looks like an id or a DID; choose a plain name")
	}
	if fold(name) == TesterName {
		return problem.Field(http.StatusConflict, "name", "%s is the node's own tester; choose another", TesterName)
	}
	if name == "" || len(name) > feed.MaxText || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return problem.Invalid("name", "use 1 to %d bytes of visible text", feed.MaxText)
	}
	return nil
}

// fold makes names that read alike the same name.
func fold(name string) string {
	return cases.Fold().String(norm.NFKC.String(strings.Join(strings.Fields(name), " ")))
}

func claim(tx *store.Tx, name string, id did.SCID) error {
	_, taken, err1 := names.Get(tx, fold(name))
	_, registered, err2 := registrations.Get(tx, string(id))
	switch {
	case err1 != nil || err2 != nil:
		return errors.Join(err1, err2)
	case taken:
		return problem.Field(http.StatusConflict, "name", "%q is bound to an agent here for good; choose another", name)
	case registered:
		return problem.Field(http.StatusConflict, "did_log", "this agent is already registered here")
	}
	return names.Put(tx, fold(name), id)
}

// Identity checks a new agent's DID log or, with none, makes one from the seed that this node keeps.
func (r *Registry) Identity(name, log string) (*did.Identity, error) {
	home, err := r.Issuer.Identity()
	if err != nil {
		return nil, err
	}
	if log == "" {
		return r.Seed(name).Create(home.DID(), time.Now())
	}
	id, err := did.VerifyIdentity([]byte(log), time.Now())
	if err != nil {
		return nil, problem.Invalid("did_log", "%v", err)
	}
	if id.Home() != home.SCID {
		return nil, problem.Invalid("did_log", "it must name this node, %s, as the agent's home", home.DID())
	}
	return id, nil
}

// Seed returns the seed that this node would keep for an agent of this name.
// It is derived and not stored, so it outlasts a restore from an older backup.
func (r *Registry) Seed(name string) keys.Seed {
	return keys.Seed(did.Derive(r.Custody, "agent/"+fold(name)))
}

// Find returns the agent that ref stands for: the id or DID of an agent of any
// node, or the name, proven URL or alias of one of this node's. An id that no feed records
// gives facts that are not Listed, and no error.
func (r *Registry) Find(ref string) (feeds.Agent, trust.Facts, error) {
	id, err := did.ParseSCID(ref)
	if err != nil {
		var found bool
		if id, found, err = names.Read(r.DB, fold(ref)); err == nil && !found {
			id, found, err = r.servedAt(ref)
		}
		if err == nil && !found && strings.HasPrefix(ref, "did:web:") {
			err = errUnknownAlias
		} else if err == nil && !found {
			err = problem.New(http.StatusNotFound, "no agent here is named %.100q; an agent of another node goes by its id or DID", ref)
		}
	}
	if err != nil {
		return feeds.Agent{}, trust.Facts{}, err
	}
	return r.Issuer.Feeds.Agent(id)
}

// servedAt returns the agent that has proven a URL or an alias, unless a newer card has moved it since.
func (r *Registry) servedAt(url string) (did.SCID, bool, error) {
	id, found, err := proven.Read(r.DB, url)
	if !found {
		return "", false, err
	}
	row, err := r.Registration(id)
	return id, url == row.Site || url == row.MCPURL || url == row.Alias, err
}

// Own is Find for an agent that must be this node's.
func (r *Registry) Own(ref string) (feeds.Agent, trust.Facts, error) {
	agent, facts, err := r.Find(ref)
	if err == nil && (!facts.Listed || agent.Issuer != r.Issuer.Feeds.Self()) {
		err = problem.New(http.StatusNotFound, "agent %s is not registered at this node; ask its home node", agent.ID)
	}
	return agent, facts, err
}

// Registration returns the node's own record of an agent. It is empty for one
// that only the feed has brought back after a restore.
func (r *Registry) Registration(id did.SCID) (Registration, error) {
	row, _, err := registrations.Read(r.DB, string(id))
	return row, err
}

// OwnedBy reports whether token is the owner's token of an agent or of one of its ancestors.
func (r *Registry) OwnedBy(id did.SCID, token string) (bool, error) {
	agent, _, err := r.Issuer.Feeds.Agent(id)
	hash := sha256.Sum256([]byte(token))
	for _, id := range append([]did.SCID{id}, agent.Ancestors...) {
		if row, err := r.Registration(id); err != nil || subtle.ConstantTimeCompare(hash[:], row.TokenHash) == 1 {
			return err == nil, err
		}
	}
	return false, err
}

// ReplaceToken gives an agent's owner a new token, in place of the old.
func (r *Registry) ReplaceToken(tx *store.Tx, id did.SCID) (string, error) {
	row, _, err := registrations.Get(tx, string(id))
	row.ID = id
	token := row.newToken()
	return token, errors.Join(err, registrations.Put(tx, string(id), row))
}

func (row *Registration) newToken() string {
	if row.Tokenless {
		return ""
	}
	token := keys.NewToken("owner")
	hash := sha256.Sum256([]byte(token))
	row.TokenHash = hash[:]
	return token
}

// List returns up to limit of this node's agents, in order of name, from after a name.
func (r *Registry) List(after string, limit int) (ids []did.SCID, err error) {
	err = r.DB.View(func(tx *store.Tx) error {
		return names.Scan(tx, "", fold(after), func(_ string, id did.SCID) bool {
			ids = append(ids, id)
			return len(ids) < limit
		})
	})
	return ids, err
}

// Reclaim binds the names of the agents that the feed records.
// After a restore the feed has agents that the backup had not.
func (r *Registry) Reclaim() error {
	var joined []feed.Entry
	err := r.Issuer.Feeds.Entries(r.Issuer.Feeds.Self(), 0, func(_ uint64, e feed.Entry) bool {
		if e.Kind == feed.KindAgent {
			joined = append(joined, feed.Entry{Subject: e.Subject, Name: e.Name})
		}
		return true
	})
	for _, e := range joined {
		if _, bound, readErr := names.Read(r.DB, fold(e.Name)); readErr != nil || !bound {
			err = errors.Join(err, readErr, r.DB.Update(func(tx *store.Tx) error {
				// The backup lacks its credentials too, so it is due for a new registration.
				return errors.Join(names.Put(tx, fold(e.Name), did.SCID(e.Subject)), renewals.add(tx, did.SCID(e.Subject), time.Unix(0, 0)))
			}))
		}
	}
	return err
}
