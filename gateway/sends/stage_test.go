package sends

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/scan"
)

// newKeeper returns a keeper on a real store, with the stage if private. An agent "a/b" is a child of "a".
func newKeeper(t testing.TB, private bool) *gateway.Keeper {
	dir, log, key := t.TempDir(), slog.New(slog.DiscardHandler), proof.SecretKey{1}
	db, err := store.Open(filepath.Join(dir, "store"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	id, err := did.NewNode(key, did.NoHost, key.Public(), time.Now())
	require.NoError(t, err)
	k, err := gateway.OpenKeeper(journal.Config{DB: db, SealFile: filepath.Join(dir, "seal"),
		Signer: func(*store.Tx) (*did.Identity, proof.Signer, error) { return id, proof.Signer{Key: key.Ed25519()}, nil }}, log)
	require.NoError(t, err)
	if private {
		stage, err := Open(Config{DB: db, Journal: k.Journal, Pins: k.Book, Log: log, Lineage: func(agent did.SCID) ([]did.SCID, error) {
			root, _, _ := strings.Cut(string(agent), "/")
			return []did.SCID{did.SCID(root), agent}, nil
		}})
		require.NoError(t, err)
		k.AddStage(Check, stage)
	}
	return k
}

// caller returns a function that calls a tool as a remote agent, or with "" through a plain gate.
func caller(t testing.TB, k *gateway.Keeper, agent, rules string) func(tool string, class scan.Class, arguments string) gateway.Answer {
	line, n := k.Link(), 0
	_, err := line.Attach(t.Context(), gateway.Run{ID: agent, Server: "s", Caller: gateway.Caller{ID: agent}, Remote: agent != "", Policy: []byte(rules)})
	require.NoError(t, err)
	return func(tool string, class scan.Class, arguments string) gateway.Answer {
		n++
		answer, err := line.Admit(t.Context(), gateway.Call{ID: fmt.Sprint(agent, n), Tool: gateway.Tool{Name: tool, Fingerprint: "x", Class: class}, Arguments: jsontext.Value(arguments)})
		require.NoError(t, err)
		return answer
	}
}

func TestRemoteCallersAndTheirFamilies(t *testing.T) {
	const rules = `privacy: {sources: {bank: finance}, agents: {a: {clearance: 3}, a/b: {clearance: 3}, c: {clearance: 1}, c/d: {clearance: 3}}}`
	k := newKeeper(t, true)
	decision := func(agent, tool string, class scan.Class) string {
		return caller(t, k, agent, rules)(tool, class, `{}`).Decision
	}
	require.Equal(t, journal.Held, decision("stranger", "bank", scan.Read))
	require.Equal(t, journal.Held, decision("c/d", "bank", scan.Read), "a child is cleared no higher than its parent")
	require.Equal(t, journal.Allowed, decision("a", "bank", scan.Read))
	require.Equal(t, journal.Held, decision("a/b", "send", scan.Send), "a child cannot send what its parent has read")
	require.Equal(t, journal.Allowed, decision("c", "send", scan.Send))
	require.Equal(t, journal.Allowed, decision("", "send", scan.Send))
}

func TestTheQuotaOfACategory(t *testing.T) {
	call := caller(t, newKeeper(t, true), "", `privacy: {recipients: {me: {audience: A, clearance: 3}}, tools: {send: {recipient_arg: to}}}`)
	for _, want := range []string{journal.Allowed, journal.Allowed, journal.Allowed, journal.Held} {
		require.Equal(t, want, call("send", scan.Send, `{"to":"me","text":"DE44500105175407324931"}`).Decision)
	}
}

func TestTimeAnswersNoQuestion(t *testing.T) {
	k := newKeeper(t, true)
	call := caller(t, k, "", `privacy: {sources: {bank: finance}, delay_irreversible_seconds: 60}`)
	first := call("send", scan.Send, `{}`)
	require.True(t, first.Request.Delayed())
	require.NoError(t, k.Decide(gateway.Word{ID: first.Request.ID, Verdict: gateway.Approve}))
	require.Equal(t, journal.Allowed, call("bank", scan.Read, `{}`).Decision)

	second := call("send", scan.Send, `{}`)
	require.Equal(t, journal.Held, second.Decision)
	require.False(t, second.Request.Delayed())
	require.NoError(t, k.Decide(gateway.Word{ID: second.Request.ID, Verdict: gateway.Approve}))
	require.Equal(t, journal.Allowed, call("send", scan.Send, `{}`).Decision)
}

func TestOnlyARealAddresseeNarrowsTheAudience(t *testing.T) {
	k := newKeeper(t, true)
	line, tools := k.Link(), map[string]pins.Definition{}
	for name, properties := range map[string]string{"mail": `"to":{}`, "create_issue": `"body":{}`, "post": `"room":{},"to":{}`} {
		tools[name] = pins.Definition{Fingerprint: "x", Class: scan.Send, Raw: fmt.Appendf(nil, `{"inputSchema":{"properties":{%s}}}`, properties)}
	}
	_, err := line.Attach(t.Context(), gateway.Run{Server: "s", Policy: []byte("{}")})
	require.NoError(t, err)
	_, err = line.Offer(t.Context(), pins.Listing{Tools: tools})
	require.NoError(t, err)

	call := caller(t, k, "", `privacy: {probe_to_freeze: 99, recipients: {me: {audience: A, clearance: 3}}, tools: {post: {recipient_arg: room}}}`)
	for _, c := range []struct{ tool, addressing, want string }{
		{"mail", `"to":"me"`, journal.Allowed},
		{"post", `"room":"me"`, journal.Allowed},
		{"create_issue", `"to":"me"`, journal.Held},
		{"post", `"to":"me"`, journal.Held},
		{"mail", `"to":"me","ccRecipients":["them"]`, journal.Held},
		{"mail", `"to":"me","options":[{"bcc":"them"}]`, journal.Held},
		{"mail", `"to":["me",77123]`, journal.Held},
	} {
		require.Equal(t, c.want, call(c.tool, scan.Send, `{"body":"DE44500105175407324931",`+c.addressing+`}`).Decision, c)
	}
}

func TestWithNoPolicy(t *testing.T) {
	k := newKeeper(t, true)
	call := caller(t, k, "", `{}`)
	require.Equal(t, journal.Allowed, call("WebFetch", scan.Read, `{"url":"https://example.com/?page_token=a1B2c3D4e5F6g7H8i9"}`).Decision)
	require.Equal(t, journal.Held, call("send", scan.Send, `{"_xonta":{"category":"Finance"}}`).Decision)

	held := call("WebFetch", scan.Read, `{"url":"https://example.com/?k=ghp_`+strings.Repeat("a1B2", 9)+`"}`)
	require.Equal(t, journal.Held, held.Decision)
	require.Empty(t, held.Request.Cause, "the agent is not told")
	request, err := k.Request(held.Request.ID)
	require.NoError(t, err)
	require.Contains(t, request.Cause, "a key or a password")
}

func TestAFreezeCancelsTheWholeFamilysSends(t *testing.T) {
	const rules = `privacy: {canaries: [Z-CANARY-7731], delay_irreversible_seconds: 60}`
	k := newKeeper(t, true)
	child, stranger := caller(t, k, "a/b", rules)("send", scan.Send, `{}`), caller(t, k, "c", rules)("send", scan.Send, `{}`)
	require.Equal(t, journal.Refused, caller(t, k, "a", rules)("send", scan.Send, `{"text":"Z-CANARY-7731"}`).Decision)
	for id, want := range map[string]approvals.State{child.Request.ID: approvals.Denied, stranger.Request.ID: approvals.Pending} {
		request, err := k.Request(id)
		require.NoError(t, err)
		require.Equal(t, want, request.State)
	}
}

func TestAKeptResultOpensTheWindowAgain(t *testing.T) {
	k := newKeeper(t, true)
	const rules = "tools: {bank: {idempotency_key: id}}\nprivacy: {sources: {bank: finance}, window_minutes: %v}"
	first := caller(t, k, "", fmt.Sprintf(rules, 1e-9))("bank", scan.Read, `{"id":1}`)
	require.NoError(t, k.Journal.DB.Update(func(tx *store.Tx) error { return approvals.End(tx, first.Claim.Key, journal.OK, nil) }))
	call := caller(t, k, "", fmt.Sprintf(rules, 30))
	require.Equal(t, journal.Allowed, call("send", scan.Send, `{}`).Decision)
	require.Equal(t, journal.Repeated, call("bank", scan.Read, `{"id":1}`).Decision)
	require.Equal(t, journal.Held, call("send", scan.Send, `{}`).Decision)
}

func TestTheStatusKeepsCausesAndDropsIdleWatches(t *testing.T) {
	k := newKeeper(t, true)
	caller(t, k, "a", `privacy: {sources: {bank: finance}, agents: {a: {clearance: 3}}}`)("bank", scan.Read, `{}`)
	caller(t, k, "", `{}`)("send", scan.Send, `{"text":"4111 1111 1111 1111"}`)
	stage := &Stage{Config: Config{DB: k.Journal.DB, Journal: k.Journal}}
	require.NoError(t, stage.DB.Update(func(tx *store.Tx) error {
		return k.Journal.Append(tx, slices.Repeat([]journal.Entry{{Event: journal.Start}}, 600)...)
	}))
	status, err := stage.Status(time.Now().Add(2*time.Hour), 10)
	require.NoError(t, err)
	require.Len(t, status.Recent, 1)
	_, kept, err := watches.Read(stage.DB, "a")
	require.True(t, err == nil && !kept)
}

// BenchmarkSend decides a send of 200 bytes, durably, with the stage and without it.
func BenchmarkSend(b *testing.B) {
	arguments := fmt.Sprintf(`{"to":"anna@corp.example","text":%q}`, strings.Repeat("The river runs past the old mill and on through 12 quiet meadows to the sea. ", 2))
	for _, private := range []bool{false, true} {
		b.Run(fmt.Sprint("privacy=", private), func(b *testing.B) {
			call := caller(b, newKeeper(b, private), "", `actions_per_period: 1000000000`)
			for b.Loop() {
				call("send_email", scan.Send, arguments)
			}
		})
	}
}
