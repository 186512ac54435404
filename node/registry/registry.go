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
	day                  = 24 * time.Hour
	registrationValidity = 365 * day

	registrations = store.Table[Registration]("agent")
	names         = store.Table[did.SCID]("agent-name") // by folded name; never freed
)

// Registration is what this node knows of an agent beyond its public feed.
type Registration struct {
	ID          did.SCID  `json:"id"`
	MCPURL      string    `json:"mcp_url,omitzero"`
	Owner       Owner     `json:"owner,omitzero"`
	Registered  time.Time `json:"registered"`
	TokenHash   []byte    `json:"token_hash"`
	Challenge   string    `json:"challenge,omitzero"`
	Fingerprint string    `json:"fingerprint,omitzero"` // of its tools, at the last scan
}

// Owner is how to reach an agent's owner. It stays on this node.
type Owner struct {
	Name    string `json:"name,omitzero" maxLength:"200"`
	Contact string `json:"contact,omitzero" maxLength:"200"`
}

// Registry is the agents of one node.
type Registry struct {
	DB      *store.DB
	Issuer  *issuer.Issuer
	Egress  *egress.Client
	Custody proof.SecretKey // derives the seeds of agents whose owners hold only a token
}

// Request asks for an agent to be registered.
type Request struct {
	Name   string `json:"name" minLength:"1" maxLength:"100" doc:"Unique on this node, and bound to the agent for good."`
	MCPURL string `json:"mcp_url,omitzero" maxLength:"2000" doc:"Its MCP endpoint. An agent that is only a client has none."`
	Owner  Owner  `json:"owner,omitzero"`
	DIDLog string `json:"did_log,omitzero" doc:"Its did.jsonl, if the owner holds the keys. Otherwise this node makes and keeps them."`
}

// Registered is the answer to a Request.
type Registered struct {
	ID         did.SCID   `json:"id"`
	DID        string     `json:"did"`
	Name       string     `json:"name"`
	OwnerToken string     `json:"owner_token" doc:"Shown once; the node keeps only its hash."`
	Challenge  *Challenge `json:"domain_challenge,omitzero"`
}

// Register adds an agent and issues its first credential.
func (r *Registry) Register(ctx context.Context, req Request) (Registered, error) {
	name := strings.TrimSpace(req.Name)
	if err := checkName(name); err != nil {
		return Registered{}, err
	}
	row := Registration{MCPURL: strings.TrimSpace(req.MCPURL), Owner: req.Owner, Registered: time.Now().UTC()}
	if row.MCPURL != "" {
		if err := r.Egress.Check(row.MCPURL); err != nil {
			return Registered{}, problem.Invalid("mcp_url", "%v", err)
		}
		row.Challenge = "surety-challenge-" + rand.Text()
	}
	id, err := r.identity(name, req.DIDLog)
	if err != nil {
		return Registered{}, err
	}
	row.ID = id.SCID
	token := row.newToken()
	err = r.Issuer.Update(ctx, func(tx *store.Tx) error {
		if err := claim(tx, name, id.SCID); err != nil {
			return err
		}
		joined := feed.Entry{Kind: feed.KindAgent, Subject: string(id.SCID), Name: name, Log: string(id.Bytes())}
		_, err := r.Issuer.Issue(tx, id.SCID, trust.Registration{ID: id.DID(), Name: name}, registrationValidity, joined)
		return errors.Join(err, registrations.Put(tx, string(id.SCID), row))
	})
	return Registered{ID: id.SCID, DID: id.DID(), Name: name, OwnerToken: token, Challenge: row.challenge()}, err
}

func checkName(name string) error {
	if _, err := did.ParseSCID(name); err == nil || strings.HasPrefix(name, "did:") {
		return problem.Invalid("name", "it looks like an id or a DID; choose a plain name")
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

func (r *Registry) identity(name, log string) (*did.Identity, error) {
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
// node, or the name of one of this node's. An id that no feed records gives
// facts that are not Listed, and no error.
func (r *Registry) Find(ref string) (feeds.Agent, trust.Facts, error) {
	id, err := did.ParseSCID(ref)
	if err != nil {
		var found bool
		if id, found, err = names.Read(r.DB, fold(ref)); err == nil && !found {
			err = problem.New(http.StatusNotFound, "no agent here is named %.100q; an agent of another node goes by its id or DID", ref)
		}
	}
	if err != nil {
		return feeds.Agent{}, trust.Facts{}, err
	}
	return r.Issuer.Feeds.Agent(id)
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

// OwnedBy reports whether token is the owner's token of an agent.
func (r *Registry) OwnedBy(id did.SCID, token string) (bool, error) {
	row, err := r.Registration(id)
	hash := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(hash[:], row.TokenHash) == 1, err
}

// ReplaceToken gives an agent's owner a new token, in place of the old.
func (r *Registry) ReplaceToken(tx *store.Tx, id did.SCID) (string, error) {
	row, _, err := registrations.Get(tx, string(id))
	row.ID = id
	token := row.newToken()
	return token, errors.Join(err, registrations.Put(tx, string(id), row))
}

func (row *Registration) newToken() string {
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
			err = errors.Join(err, readErr, names.Write(r.DB, fold(e.Name), did.SCID(e.Subject)))
		}
	}
	return err
}
