// Package middleware lets a Go service admit only the agents that its policy
// accepts. A request must be signed by RFC 9421, as at a node's gateway.
package middleware

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

const (
	// MaxBody bounds a request's body, which is read whole to check its digest.
	MaxBody = 32 << 20

	judgeTime = 15 * time.Second
)

// A Judge gives the verdict on an agent. It is asked on every request.
type Judge func(ctx context.Context, agent did.SCID) (trust.Report, error)

// Node asks the service's own node, which hears of a revocation within moments.
func Node(address string, policy trust.Policy) Judge {
	client := &http.Client{Timeout: judgeTime}
	return func(ctx context.Context, agent did.SCID) (report trust.Report, err error) {
		body, err := json.Marshal(struct {
			Agent  did.SCID     `json:"agent"`
			Policy trust.Policy `json:"policy"`
		}{agent, policy})
		if err != nil {
			return report, err
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(address, "/")+"/v1/verify", bytes.NewReader(body))
		if err != nil {
			return report, err
		}
		resp, err := client.Do(req)
		if err != nil {
			return report, err
		}
		defer resp.Body.Close()
		if body, err = io.ReadAll(io.LimitReader(resp.Body, trust.MaxPassport)); err != nil || resp.StatusCode != http.StatusOK {
			return report, errors.Join(err, fmt.Errorf("the node answered %s: %.500s", resp.Status, body))
		}
		return report, json.Unmarshal(body, &report)
	}
}

// Passports judges, with no node and no network, the exported passport in the
// file ID.json. A file counts for as long as the policy's age allows.
func Passports(files fs.FS, policy trust.Policy) Judge {
	return func(_ context.Context, agent did.SCID) (trust.Report, error) {
		passport, err := fs.ReadFile(files, string(agent)+".json")
		if errors.Is(err, fs.ErrNotExist) {
			return trust.Report{}, nil
		} else if err != nil {
			return trust.Report{}, err
		}
		return trust.Verify(passport, policy, time.Now())
	}
}

type reportKey struct{}

// Caller returns the verdict under which a request was let in.
func Caller(ctx context.Context) trust.Report {
	report, _ := ctx.Value(reportKey{}).(trust.Report)
	return report
}

// Require returns the middleware. PublicURL is how callers reach the service,
// such as https://api.example.com; a signature for any other is refused.
//
// Signatures are remembered in memory, and those from before the call to Require
// are refused, for which it waits up to a second. Replicas of a service do not
// share that memory.
func Require(publicURL string, judge Judge) (func(http.Handler) http.Handler, error) {
	public, err := url.Parse(publicURL)
	if err != nil || public.Host == "" {
		return nil, fmt.Errorf("%q is not a URL such as https://api.example.com", publicURL)
	}
	door := admit.Door{Self: httpsig.Origin{Public: public}, Replays: httpsig.NewReplays()}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			report, refusal := enter(door, judge, r)
			if refusal == nil {
				next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), reportKey{}, report)))
				return
			}
			if refusal.Err != nil {
				slog.ErrorContext(r.Context(), "surety could not judge a caller", "cause", refusal.Err)
			}
			refusal.WriteProblem(w)
		})
	}, nil
}

func enter(door admit.Door, judge Judge, r *http.Request) (report trust.Report, refusal *admit.Refusal) {
	door.Find = func(id did.SCID) (agent admit.Agent, err error) {
		if report, err = judge(r.Context(), id); err == nil && (report.Agent.ID != string(id) || report.Agent.KeyID == "") {
			err = admit.ErrUnknown
		}
		return admit.Agent{ID: id, KeyID: report.Agent.KeyID, Key: report.Agent.Key, Standing: report.Standing}, err
	}
	caller, refusal := door.Identify(r)
	if refusal == nil {
		refusal = caller.CheckStatus()
	}
	if refusal == nil && !report.Accepted {
		refusal = admit.Refuse(admit.Unqualified, "this service's policy does not accept the agent: %s", strings.Join(report.Unmet, "; "))
	}
	if refusal == nil {
		refusal = door.Enter(r, caller, MaxBody)
	}
	return report, refusal
}
