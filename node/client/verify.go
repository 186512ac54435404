package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/gateway/resolve"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Checker judges passports and resolves DIDs, asking a node where it has one.
type Checker struct {
	Node   *Client // nil for none
	Egress *egress.Client
	Policy *trust.Policy // nil for the node's or, with no node, one that trusts nobody
	// Offline judges a file by what it holds. Node must then be nil.
	Offline bool
}

func (c Checker) policy() trust.Policy { return *cmp.Or(c.Policy, new(trust.Policy)) }

func (c Checker) resolver() *resolve.Resolver {
	if c.Offline {
		return resolve.New(c.Egress, func(context.Context) error { return errors.New("nothing is fetched offline") })
	}
	return resolve.New(c.Egress, nil)
}

// Agent asks the node about an agent.
func (c Checker) Agent(ctx context.Context, agent string, credentials ...jsontext.Value) (trust.Report, error) {
	if c.Node == nil {
		return trust.Report{}, errors.New("only a node knows this agent's status: give --node URL, or verify the file that `surety passport export` writes")
	}
	verified, err := Post[api.Verified](ctx, c.Node, "/v1/verify", api.VerifyRequest{Agent: agent, Policy: c.Policy, Credentials: credentials})
	return verified.Report, err
}

// File judges an exported passport, or plain credentials.
func (c Checker) File(ctx context.Context, file []byte) (trust.Report, error) {
	if !trust.IsPassport(file) {
		return c.credentials(ctx, file)
	}
	report, err := trust.Verify(file, c.policy(), time.Now())
	if err != nil || c.Offline || report.Status == trust.Revoked {
		return report, err
	}
	if c.Node != nil {
		// A node that does not follow the issuer knows less than the issuer's lists do.
		if live, err := c.Agent(ctx, report.Agent.ID); err != nil || live.Status != trust.Unknown && live.Status != trust.Stale {
			return live, err
		}
	}
	return trust.VerifyWith(file, c.policy(), time.Now(), c.resolver().Lists(ctx))
}

// credentials judges one credential, a list of them, or an object that has such a list.
func (c Checker) credentials(ctx context.Context, file jsontext.Value) (trust.Report, error) {
	var holder struct {
		Credentials []jsontext.Value `json:"credentials"`
	}
	if json.Unmarshal(file, &holder.Credentials) != nil && (json.Unmarshal(file, &holder) != nil || holder.Credentials == nil) {
		holder.Credentials = []jsontext.Value{file}
	}
	var parsed []vc.Parsed
	for _, data := range holder.Credentials {
		credential, err := vc.Parse(data)
		if err != nil {
			return trust.Report{}, fmt.Errorf("the file is neither a passport nor signed credentials: %w", err)
		}
		parsed = append(parsed, credential)
	}
	if len(parsed) == 0 {
		return trust.Report{}, errors.New("the file holds no credentials")
	}
	agent := parsed[0].Subject()
	if agent == "" {
		return trust.Report{}, errors.New("the credential does not say whom it is about: its subject has no id")
	}
	if _, err := did.ParseSCID(agent); err == nil || c.Policy == nil && c.Node != nil {
		return c.Agent(ctx, agent, holder.Credentials...)
	}
	p := c.policy()
	foreign, others := c.resolver().Presented(ctx, p, holder.Credentials)
	verdict := p.Judge(trust.Evidence{Foreign: agent, Credentials: append(foreign, others...)}, time.Now())
	return trust.Report{Agent: trust.Subject{ID: agent, DID: agent}, Verdict: verdict}, nil
}

// Resolve returns a DID's document. A log that the node holds comes before the
// web, and is verified here all the same.
func (c Checker) Resolve(ctx context.Context, id string) (did.Resolution, error) {
	if scid, err := did.ParseSCID(id); err == nil && c.Node != nil {
		lines, err := c.Node.Raw(ctx, http.MethodGet, "/agents/"+url.PathEscape(string(scid))+"/did.jsonl", nil)
		if err == nil {
			return resolveHeld(lines, id, scid)
		} else if !Is(err, http.StatusNotFound) || id == string(scid) {
			return did.Resolution{}, err
		}
	}
	return c.resolver().DID(ctx, id)
}

func resolveHeld(lines []byte, id string, scid did.SCID) (did.Resolution, error) {
	log, err := did.VerifyLog(lines, nil, time.Now())
	if err != nil {
		return did.Resolution{}, err
	}
	if log.SCID != scid || id != string(scid) && !log.Named(id) {
		return did.Resolution{}, fmt.Errorf("the node's log is that of %s", log.DID())
	}
	return log.Resolution(), nil
}
