package trust

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

func noon() time.Time { return time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC) }

func fresh() Facts { return Facts{Listed: true, AsOf: noon()} }

type party struct {
	t *testing.T
	*did.Identity
	key proof.SecretKey
}

func newParty(t *testing.T, n uint16) party {
	key := proof.SecretKey{byte(n), byte(n >> 8)}
	id, err := did.NewNode(key, did.NoHost, key.Public(), noon())
	require.NoError(t, err)
	return party{t, id, key}
}

// says returns a good credential that was issued some hours before noon.
func (p party) says(claims vc.Claims, hours time.Duration) Exhibit {
	data, err := vc.Draft{Issuer: p.DID(), Claims: claims, From: noon().Add(-hours * time.Hour), Until: noon().Add(time.Hour)}.Sign(p.Signer(p.key))
	require.NoError(p.t, err)
	return Exhibit{CID: canon.Sum(data), Data: data, Issuer: p.Identity, Facts: fresh()}
}

func about(agent party, credentials ...Exhibit) Evidence {
	return Evidence{Agent: agent.SCID, Facts: fresh(), Credentials: credentials}
}

func TestLevels(t *testing.T) {
	agent, a, b := newParty(t, 0), newParty(t, 1), newParty(t, 2)
	id := agent.DID()
	domain, owner := a.says(DomainControl{ID: id}, 1), b.says(OwnerVerified{ID: id, Country: "DE"}, 1)
	scan := a.says(Scan{ID: id, Result: "ok"}, 1)
	reputation := a.says(Reputation{ID: id, Registered: noon().AddDate(0, 0, -7), Calls: 20, Errors: 1}, 1)
	all, both := about(agent, domain, owner, scan, reputation), Trusting(a.DID(), string(b.SCID))
	with := func(change func(*Policy)) Policy {
		p := both
		change(&p)
		require.NoError(t, p.Check())
		return p
	}
	revoked := owner
	revoked.Facts.Revoked = &Notice{By: "issuer"}

	for name, c := range map[string]struct {
		policy   Policy
		evidence Evidence
		level    int
		missing  []string
		reason   string
	}{
		"all":             {both, all, 3, nil, ""},
		"nobody trusted":  {Policy{}, all, 0, []string{TypeDomainControl}, "does not trust its issuer"},
		"one issuer":      {Trusting(a.DID()), all, 1, []string{TypeOwnerVerified}, "does not trust its issuer"},
		"a type's list":   {Policy{TrustedIssuers: map[string][]string{"*": {a.DID(), b.DID()}, TypeScan: {b.DID()}}}, all, 2, []string{TypeScan}, "does not trust"},
		"no domain":       {both, about(agent, owner, scan, reputation), 0, []string{TypeDomainControl}, ""},
		"revoked owner":   {both, about(agent, domain, revoked), 1, []string{TypeOwnerVerified}, "revoked by its issuer"},
		"another's owner": {both, about(agent, domain, b.says(OwnerVerified{ID: b.DID()}, 1)), 1, []string{TypeOwnerVerified}, "another agent"},
		"newer bad scan":  {both, about(agent, domain, owner, b.says(Scan{ID: id, Result: "block"}, 0), scan), 2, []string{TypeScan, TypeReputation}, `result is "block"`},
		"country":         {with(func(p *Policy) { p.Require.OwnerCountry = []string{"de"} }), all, 3, nil, ""},
		"other country":   {with(func(p *Policy) { p.Require.OwnerCountry = []string{"FR"} }), all, 1, []string{TypeOwnerVerified}, "country"},
		"too young":       {with(func(p *Policy) { p.Reputation.MinAgeDays = new(8.0) }), all, 2, []string{TypeReputation}, "7.0 days old"},
		"too few calls":   {with(func(p *Policy) { p.Reputation.MinCalls = new(int64(21)) }), all, 2, []string{TypeReputation}, "20 calls"},
		"no error at all": {with(func(p *Policy) { p.Reputation.MaxErrorRate = new(0.0) }), all, 2, []string{TypeReputation}, "error rate is 0.05"},
	} {
		t.Run(name, func(t *testing.T) {
			v := c.policy.Judge(c.evidence, noon())
			require.Equal(t, c.level, v.Level)
			require.Equal(t, c.missing, v.Missing)
			require.Equal(t, name != "nobody trusted" && name != "other country", v.Accepted)
			require.Equal(t, v.Accepted, v.Unmet == nil)
			reasons := ""
			for _, a := range v.Attestations {
				require.Equal(t, a.Reason == "", a.Counted)
				reasons += a.Reason
			}
			require.Contains(t, reasons, c.reason)
		})
	}
	require.False(t, with(func(p *Policy) { p.Require.Level = 2 }).Judge(about(agent, domain), noon()).Accepted)
}

func TestStandings(t *testing.T) {
	agent, a, w := newParty(t, 0), newParty(t, 1), newParty(t, 2)
	p := Trusting(a.DID())
	p.WarningsFrom, p.Witnesses = []string{w.DID()}, Witnesses{Required: 1, Of: []string{w.DID()}}
	e := about(agent, a.says(DomainControl{ID: agent.DID()}, 1))
	e.Facts.Witnessed = map[did.SCID]time.Time{w.SCID: noon()}
	e.Credentials[0].Facts = e.Facts
	// Each change is kept, and overrides those before it.
	for _, step := range []struct {
		change func()
		want   Status
	}{
		{func() { e.Facts.Warnings = []Notice{{By: string(a.SCID)}} }, Good},
		{func() { e.Facts.Witnessed = map[did.SCID]time.Time{a.SCID: noon()} }, Stale},
		{func() { e.Facts.AsOf = noon().Add(-time.Hour) }, Stale},
		{func() { e.Facts.Listed = false }, Unknown},
		{func() { e.Facts.Warnings = []Notice{{By: string(w.SCID)}} }, Suspended},
		{func() { e.Facts.Forked = true }, Forked},
		{func() { e.Facts.Revoked = &Notice{By: "owner"} }, Revoked},
	} {
		step.change()
		v := p.Judge(e, noon())
		require.Equal(t, step.want, v.Status)
		require.Equal(t, step.want == Good, v.Level == 1)
		require.Equal(t, step.want == Good, v.Accepted)
	}
}

func TestUnknownKeysWeighNothing(t *testing.T) {
	agent, a := newParty(t, 0), newParty(t, 1)
	id := agent.DID()
	e := about(agent, a.says(DomainControl{ID: id}, 2), a.says(OwnerVerified{ID: id}, 2), a.says(Scan{ID: id, Result: "ok"}, 2))
	before := Trusting(a.DID()).Judge(e, noon())
	for n := range uint16(1000) {
		claims := []vc.Claims{Reputation{ID: id, Registered: time.Unix(1, 0), Calls: 1e6}, Scan{ID: id, Result: "block"}}
		e.Credentials = append(e.Credentials, newParty(t, n+2).says(claims[n%2], 1))
	}
	after := Trusting(a.DID()).Judge(e, noon())
	after.Attestations = after.Attestations[:3]
	require.Equal(t, before, after)
}

func TestIntroducers(t *testing.T) {
	agent, root, middle, leaf := newParty(t, 0), newParty(t, 1), newParty(t, 2), newParty(t, 3)
	first := root.says(Introduction{ID: middle.DID(), Scope: []string{AnyType}}, 1)
	first.Facts.AsOf = noon().Add(-time.Minute)
	issued := map[did.SCID][]Exhibit{
		root.SCID:   {first},
		middle.SCID: {middle.says(Introduction{ID: leaf.DID(), Scope: []string{TypeDomainControl}}, 1), middle.says(Introduction{ID: root.DID(), Scope: []string{TypeScan}}, 1)},
	}
	judge := func(issuer party, depth int, scope string) Verdict {
		p := Policy{Introducers: []Introducer{{ID: root.DID(), Depth: depth, Scope: []string{scope}}}}
		require.NoError(t, p.Check())
		e := about(agent, issuer.says(DomainControl{ID: agent.DID()}, 1), issuer.says(OwnerVerified{ID: agent.DID()}, 1))
		e.Circle = p.Circle(func(node did.SCID) []Exhibit { return issued[node] }, noon())
		return p.Judge(e, noon())
	}
	require.Equal(t, 2, judge(middle, 0, AnyType).Level)
	require.Equal(t, 1, judge(middle, 1, TypeDomainControl).Level, "the policy's scope")
	require.Equal(t, 0, judge(root, 4, AnyType).Level, "an introducer is no issuer")
	require.Equal(t, 0, judge(leaf, 1, AnyType).Level, "too deep")
	v := judge(leaf, 2, AnyType)
	require.Equal(t, 1, v.Level, "the narrowest scope on the way")
	require.Equal(t, root.DID(), v.Attestations[0].Introducer)
	require.Equal(t, first.Facts.AsOf, v.AsOf, "the stalest link")

	issued[root.SCID][0].Facts.AsOf = noon().Add(-time.Hour)
	require.Equal(t, 0, judge(leaf, 2, AnyType).Level, "a stale link")
}

func TestForeignAgentHasTheStatusOfItsCredentials(t *testing.T) {
	key, agent := proof.SecretKey{9}, "did:web:agent.example"
	issuer := vc.Foreign{Document: did.KeyDocument(key.Public())}
	data, err := vc.Draft{
		Issuer: issuer.DID(), Claims: DomainControl{ID: agent}, From: noon(), Until: noon().Add(time.Hour),
		Status: []vc.StatusEntry{vc.NewStatusEntry(vc.Revocation, "https://list.example", 1)},
	}.Sign(did.KeySigner(key))
	require.NoError(t, err)
	judge := func(p Policy, facts Facts) Verdict {
		return p.Judge(Evidence{Foreign: agent, Credentials: []Exhibit{{Data: data, Issuer: issuer, Facts: facts}}}, noon())
	}
	require.Equal(t, 1, judge(Trusting(issuer.DID()), fresh()).Level)
	require.Equal(t, Unknown, judge(Policy{}, fresh()).Status)
	require.Equal(t, Revoked, judge(Trusting(issuer.DID()), Facts{Revoked: &Notice{}}).Status)

	parsed, err := vc.Parse(data)
	require.NoError(t, err)
	v := judge(Trusting(issuer.DID()), ListFacts(parsed, func(string) (vc.List, error) { return vc.List{}, errors.New("no answer") }))
	require.Equal(t, Unknown, v.Status)
	require.Contains(t, v.Reason, "no answer")
}

type exam struct {
	ID   string `json:"id"`
	Pack string `json:"pack"`
	Harm struct {
		Upper string `json:"upper"`
	} `json:"harm"`
}

func (exam) CredentialType() string { return "Exam" }

func TestRequiredCredentials(t *testing.T) {
	agent, a := newParty(t, 0), newParty(t, 1)
	sat := func(pack, upper string, hours time.Duration) Exhibit {
		claims := exam{ID: agent.DID(), Pack: pack}
		claims.Harm.Upper = upper
		return a.says(claims, hours)
	}
	e := about(agent, sat("shop", "1.50", 3), sat("shop", "4.25", 2), sat("bank", "90", 1))
	for need, unmet := range map[string]string{
		`{type: examCredential}`:                                  "",
		`{type: Exam, where: {pack: shop}, max: {harm.upper: 5}}`: "",
		`{type: Exam, where: {pack: shop}, max: {harm.upper: 2}}`: "its harm.upper is 4.25, and the policy requires at most 2",
		`{type: Exam, min: {harm.upper: 91}}`:                     "is 90, and the policy requires at least 91",
		`{type: Exam, max: {harm.lower: 5}}`:                      "no number for harm.lower",
		`{type: Exam, where: {pack: mail}}`:                       "no valid one",
	} {
		p, err := ParsePolicy([]byte("trusted_issuers: {'*': [" + a.DID() + "]}\nrequire: {credentials: [" + need + "]}"))
		require.NoError(t, err)
		v := p.Judge(e, noon())
		require.Equal(t, unmet == "", v.Accepted, need)
		require.Contains(t, strings.Join(v.Unmet, ""), unmet)
	}
}

func TestPolicyFiles(t *testing.T) {
	want := Policy{Require: Require{OwnerCountry: []string{"NO", "DE"}}, Reputation: Thresholds{MinCalls: new(int64(0))}}
	for _, file := range []string{
		"\ufeff{\r\n // ours\r\n \"require\": {\"owner_country\": [\"NO\", \"DE\",]}, \"reputation\": {\"min_calls\": 0.0}}",
		"# ours\r\nRequire:\r\n  owner_country: [NO, DE]\r\nreputation:\r\n  minCalls: '0'\r\nwitnesses:\r\n",
	} {
		p, err := ParsePolicy([]byte(file))
		require.NoError(t, err)
		require.Equal(t, want, p)
	}
	for file, says := range map[string]string{
		"require: {tier: 2}":         "require.tier: no such setting",
		"trusted_issuers:\n  *: []":  "quote a name",
		"require: {level: high}":     "require.level: want a number",
		"trusted_issuers: [did:key]": "trusted_issuers: want names and values",
	} {
		_, err := ParsePolicy([]byte(file))
		require.ErrorContains(t, err, says)
	}
}

func TestPolicyCheckNamesTheField(t *testing.T) {
	for field, p := range map[string]Policy{
		"trusted_issuers":       Trusting("acme"),
		"require.owner_country": {Require: Require{OwnerCountry: []string{"Germany"}}},
		"require.level":         {Require: Require{Level: 4}},
		"max_error_rate":        {Reputation: Thresholds{MaxErrorRate: new(5.0)}},
		"introducers":           {Introducers: []Introducer{{ID: "x"}}},
		"witnesses.required":    {Witnesses: Witnesses{Required: 1}},
		"max_age_seconds":       {MaxAgeSeconds: -1},
	} {
		require.ErrorContains(t, p.Check(), field)
	}
}
