package admit

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

func openStore(t *testing.T) *store.DB {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// newAgent returns a good agent that signs with the key {n}, of the issuer with the key {home}.
func newAgent(t *testing.T, home, n byte) Agent {
	at := time.Unix(1e9, 0)
	node, err := did.NewNode(proof.SecretKey{home}, did.NoHost, proof.SecretKey{home}.Public(), at)
	require.NoError(t, err)
	id, err := did.NewAgent(proof.SecretKey{n}, node.DID(), proof.SecretKey{n}.Public(), proof.SecretKey{n, 1}.Public(), at)
	require.NoError(t, err)
	return Agent{
		ID: id.SCID, DID: id.DID(), Issuer: node.SCID, IssuerDID: node.DID(),
		KeyID: id.Current().SigningID, Key: id.Current().Signing, Standing: trust.Standing{Status: trust.Good},
	}
}

func cause(r *Refusal) Cause {
	if r == nil {
		return ""
	}
	return r.Cause
}

func TestRules(t *testing.T) {
	db := openStore(t)
	rules, err := OpenRules(db)
	require.NoError(t, err)
	a, sibling, stranger := newAgent(t, 1, 10), newAgent(t, 1, 11), newAgent(t, 2, 12)
	allow := func(g Grant) error { return db.Update(func(tx *store.Tx) error { return rules.Allow(tx, g) }) }
	expect := func(server string, a Agent, want Cause, tools ...string) {
		t.Helper()
		g, refusal := rules.Admit(server, a)
		require.Equal(t, want, cause(refusal))
		if refusal == nil {
			require.Equal(t, tools, g.Tools)
		}
	}
	expect("shop", a, NotTrusted)

	require.NoError(t, allow(Grant{Server: "shop", Issuer: a.IssuerDID, Tools: []string{"look", "pay"}, Quota: Quota{5, time.Hour}}))
	require.NoError(t, allow(Grant{Server: "shop", Agent: string(sibling.ID), Tools: []string{"look"}}))
	require.NoError(t, allow(Grant{Server: "shop2", Agent: stranger.IssuerDID, Tools: []string{"look"}}))
	expect("shop", a, "", "look", "pay")
	expect("shop", sibling, "", "look")
	expect("shop", stranger, NotTrusted)
	expect("shop2", a, NotTrusted)
	expect("shop2", stranger, NotTrusted) // a grant to an agent admits no agents beneath it

	for _, status := range []trust.Status{trust.Revoked, trust.Suspended, trust.Stale, trust.Unknown, trust.Forked} {
		expect("shop", Agent{ID: a.ID, Issuer: a.Issuer, Standing: trust.Standing{Status: status}}, Cause(status))
	}

	require.NoError(t, rules.Block(Block{Subject: a.IssuerDID}))
	grants := rules.Grants()
	rules, err = OpenRules(db)
	require.NoError(t, err)
	require.Equal(t, grants, rules.Grants())
	expect("shop", sibling, Blocked)
	require.NoError(t, rules.Unblock(a.Issuer))
	require.ErrorIs(t, rules.Unblock(a.Issuer), ErrNoRule)

	require.NoError(t, rules.Disallow("shop", sibling.ID))
	expect("shop", sibling, "", "look", "pay")
	require.NoError(t, db.Update(func(tx *store.Tx) error { return rules.DisallowAll(tx, "shop") }))
	expect("shop", a, NotTrusted)
	require.Len(t, rules.Grants(), 1)

	require.ErrorContains(t, allow(Grant{Server: "shop", Issuer: "acme", Tools: []string{"look"}}), "neither a did:webvh")
	require.ErrorContains(t, allow(Grant{Server: "shop", Issuer: a.IssuerDID}), "1 to 1000 tools")
}

func TestQuotaText(t *testing.T) {
	for text, want := range map[string]string{"100/h": "100/hour", "5/Minute": "5/minute", "1/1d": "", "20/15m": "20/15m0s", "7/24h": "7/day", "0/h": "", "5": "", "5/1ms": ""} {
		var q, again Quota
		if err := q.UnmarshalText([]byte(text)); want == "" {
			require.ErrorContains(t, err, "is not a quota", text)
			continue
		}
		require.Equal(t, want, q.String())
		require.NoError(t, again.UnmarshalText([]byte(want)))
		require.Equal(t, q, again)
	}
}

func TestDoor(t *testing.T) {
	replays, err := httpsig.OpenReplays(openStore(t))
	require.NoError(t, err)
	a, unknown := newAgent(t, 1, 10), newAgent(t, 1, 11)
	door := Door{
		Find: func(id did.SCID) (Agent, error) {
			if id != a.ID {
				return Agent{}, ErrUnknown
			}
			return a, nil
		},
		Self:    httpsig.Origin{Public: &url.URL{Scheme: "https", Host: "gw.example"}},
		Replays: replays,
	}
	signed := func(keyID string, key byte, body string) *http.Request {
		r := httptest.NewRequest(http.MethodPost, "https://gw.example/gw/shop/mcp", strings.NewReader(body))
		require.NoError(t, httpsig.Sign(r, keyID, proof.SecretKey{key}.Ed25519(), time.Now()))
		return r
	}
	try := func(r *http.Request) Cause {
		c, refusal := door.Identify(r)
		if refusal == nil {
			refusal = door.Enter(r, c, 5)
		}
		return cause(refusal)
	}
	keyID := a.KeyID
	r := signed(keyID, 10, "hello")
	require.Empty(t, try(r))
	require.Equal(t, Replayed, try(r))
	require.Equal(t, TooLarge, try(signed(keyID, 10, "hello!")))
	require.Equal(t, BadSignature, try(signed(keyID, 11, "hello")))
	require.Equal(t, BadSignature, try(signed(a.DID+"#control", 10, "hello")))
	require.Equal(t, NotTrusted, try(signed(unknown.KeyID, 11, "hello")))
	require.Equal(t, Unsigned, try(httptest.NewRequest(http.MethodGet, "/", nil)))

	r = signed(keyID, 10, "later")
	c, refusal := door.Identify(r)
	require.Nil(t, refusal)
	door.TurnAway(c)
	require.Equal(t, Replayed, try(r))
}
