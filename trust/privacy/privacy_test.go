package privacy

import (
	"bytes"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/trust/detect"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/settings"
)

func node(t *testing.T, seed byte) (*did.Identity, proof.Signer) {
	key := proof.SecretKey{seed}
	id, err := did.NewNode(key, did.NoHost, key.Public(), time.Now())
	require.NoError(t, err)
	return id, proof.Signer{Method: id.Keys[0].SigningID, Key: key.Ed25519()}
}

func office(t *testing.T) *Policy {
	var p Policy
	require.NoError(t, settings.Unmarshal([]byte(`
user: ivan
users: {ivan: {clearance: 3}, intern: {clearance: 1}, boss: {clearance: 4, token_hash: abc}}
recipients:
  "@ivan": {audience: A, clearance: 3, spaces_of: [ivan]}
  "@boss": {audience: A, clearance: 4, spaces_of: [boss]}
  "*@corp.example": {audience: B, clearance: 2, spaces_of: [ivan]}
  "#general": {audience: d}
categories: {work: {max_audience: E, actions_per_period: 7}, hr_legal: {human_only: true}}
`), &p))
	require.NoError(t, p.Validate())
	return &p
}

func TestJudge(t *testing.T) {
	p := office(t)
	draft := Tool{Reversibility: "reversible"}
	to := func(addresses ...string) []string { return addresses }
	for why, s := range map[string][]Send{
		"": {
			{Recipients: to("anyone")}, {Recipients: to("@IVAN"), Found: detect.Card}, {Recipients: to("#general"), Label: Business},
			{Recipients: to("anna@corp.example"), Found: detect.Phone, Tool: draft}, {Found: detect.Secret, Tool: Tool{AllowSecrets: true}},
		},
		"never leave": {{Recipients: to("@ivan"), Found: detect.Secret}},
		"recipient's clearance": {
			{Recipients: to("@ivan", "anyone"), Read: Finance}, {Label: Business},
			{Recipients: to("anna@corp.example.evil.example"), Found: detect.Phone, Tool: draft},
		},
		"audience B":    {{Recipients: to("@boss"), Found: detect.Card}},
		"audience C":    {{Recipients: to("a@corp.example", "b@corp.example"), Found: detect.Phone, Tool: draft}},
		"only a person": {{Recipients: to("@ivan"), Read: HRLegal}, {Recipients: to("@ivan"), Label: Health}},
		"encoded":       {{Recipients: to("#general"), Found: detect.Encoded}},
		"for good":      {{Recipients: to("anna@corp.example"), Found: detect.Phone}},
		"understated":   {{Recipients: to("@ivan"), Found: detect.Card, Distrusted: true}},
	} {
		for _, send := range s {
			send.Chain = p.Chain(nil, false, Label{})
			got := p.Judge(send).Why
			assert.Contains(t, got, why, "%+v", send)
			assert.Equal(t, why == "", got == "", "%+v: %s", send, got)
		}
	}
}

func TestALabelNeverHelps(t *testing.T) {
	p := office(t)
	rapid.Check(t, func(rt *rapid.T) {
		s := Send{
			Recipients: rapid.SliceOfN(rapid.SampledFrom([]string{"@ivan", "@boss", "a@corp.example", "#general", "x"}), 0, 2).Draw(rt, "to"),
			Found:      detect.Kind(rapid.SampledFrom([]int{0, 1, 2, 16, 128, 512}).Draw(rt, "found")),
			Read:       rapid.SampledFrom(categories()).Draw(rt, "read"),
			Chain:      p.Chain(nil, false, Label{}),
		}
		bare := p.Judge(s)
		var label Label
		claim := rapid.SampledFrom([]string{"ivan", "intern", "boss", "nobody"}).Draw(rt, "claim")
		require.NoError(rt, json.Unmarshal([]byte(`{"chain":[{"type":"human","id":"`+claim+`"}]}`), &label))
		s.Label, s.Chain = rapid.SampledFrom(categories()).Draw(rt, "label"), p.Chain(nil, false, label)
		labelled := p.Judge(s)
		require.True(rt, bare.Why == "" || labelled.Why != "")
		require.True(rt, !bare.Refused || labelled.Refused)
		require.False(rt, bare.Understated, "no label is no false label")
	})
}

func TestClearanceAlongALineage(t *testing.T) {
	parent, _ := node(t, 1)
	child, _ := node(t, 2)
	p := &Policy{Agents: map[string]Member{parent.DID(): {Clearance: 1}, string(child.SCID): {Clearance: 3}}}
	require.Equal(t, 3, p.Chain([]did.SCID{child.SCID}, true, Label{}).Clearance)
	require.Equal(t, 1, p.Chain([]did.SCID{parent.SCID, child.SCID}, true, Label{}).Clearance)
	require.Equal(t, Public, new(Policy).Chain([]did.SCID{child.SCID}, true, Label{}).Clearance, "a stranger")
	require.Equal(t, Secret, new(Policy).Chain([]did.SCID{child.SCID}, false, Label{}).Clearance, "the owner's own")
}

func TestMistakesInAPolicyAreNamed(t *testing.T) {
	for text, cause := range map[string]string{
		"sources: {bank: money}":              `unknown category "money"`,
		"recipients: {a: {audience: all}}":    "unknown audience",
		"users: {a: {clearance: 9}}":          "users.a.clearance",
		"user: ada":                           "not among the users",
		"canaries: [x]":                       "at least 6",
		"tools: {a: {reversibility: always}}": "tools.a.reversibility",
	} {
		var p Policy
		err := settings.Unmarshal([]byte(text), &p)
		if err == nil {
			err = p.Validate()
		}
		require.ErrorContains(t, err, cause)
	}
}

func TestReports(t *testing.T) {
	gateway, signer := node(t, 1)
	agent, _ := node(t, 2)
	counters, now := Counters{Sends: 100, Labelled: 40, Understated: 2}, time.Now()
	report, err := counters.Sign(agent.DID(), gateway, signer, now)
	require.NoError(t, err)
	from, got, err := report.Verify(agent.SCID, now)
	require.NoError(t, err)
	require.Equal(t, gateway.SCID, from)
	require.Equal(t, counters, got)

	_, _, err = report.Verify(gateway.SCID, now)
	require.ErrorContains(t, err, "another agent")
	report.Credential = bytes.Replace(report.Credential, []byte(`"understated":2`), []byte(`"understated":0`), 1)
	_, _, err = report.Verify(agent.SCID, now)
	require.Error(t, err)

	require.Equal(t, Occasional, counters.Merge(counters).Merge(Counters{}).Honesty())
	require.Equal(t, Understates, counters.Plus(Counters{Sends: 1, Labelled: 1, Understated: 1}).Honesty())
	require.Equal(t, Leaked, Counters{BaitHits: 1 << 31}.Plus(Counters{BaitHits: 1 << 31}).Honesty())
}
