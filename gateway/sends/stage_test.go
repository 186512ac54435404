package sends

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/journal"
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
		stage, err := Open(Config{DB: db, Journal: k.Journal, Log: log, Lineage: func(agent did.SCID) ([]did.SCID, error) {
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
	call := caller(t, newKeeper(t, true), "", `privacy: {recipients: {me: {audience: A, clearance: 3}}}`)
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
