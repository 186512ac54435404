package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/trust/scan"
)

// xonta has every section of a policy for Xonta's gate.
const xonta = `{
	"period_seconds": 600, "actions_per_period": 7, "rate_per_minute": 30, "max_concurrent": 2,
	"block_high_risk": true, "freeze_on_change": false, "injections_to_freeze": 2, "review_queue": true,
	"tools": {
		"wipe": {"allow": false},
		"odd": {"allow": true, "action": true, "max_per_period": 1, "rate_per_minute": 5, "max_concurrent": 0},
		"get_order": {"action": false}
	},
	"risk": {
		"pool_file": "/srv/shop.pool.json", "budget": 900.50, "currency": "EUR", "period_seconds": 86400,
		"reserve_ttl_seconds": 900, "unknown_action_exposure": null,
		"tools": {
			"refund": {"amount_arg": "order.cents", "factor": 0.01, "max_per_action": 30},
			"export": {"count_arg": "limit", "per_item": 2, "default_count": 50, "ceiling": 777},
			"mail": {"exposure": 1, "rules": [
				{"arg": "body", "count": "\\w+@\\w+", "min": 2, "per_match": true, "exposure": 10},
				{"arg": "to", "not_match": "@shop\\.example$", "exposure": 100}
			]}
		}
	},
	"privacy": {"users": {"ada": {"clearance": 3}}, "tools": {"post": {"recipient_arg": "channel"}}, "canaries": ["Z-CANARY-7731"]}
}`

func parse(t *testing.T, text string) *policy.Policy {
	p, err := policy.Parse([]byte(text))
	require.NoError(t, err)
	return p
}

func TestXontaPolicyLoadsAndSurvivesTheLink(t *testing.T) {
	first := parse(t, xonta)
	sent, err := first.JSON()
	require.NoError(t, err)
	for _, p := range []*policy.Policy{first, parse(t, string(sent))} {
		require.Equal(t, 10*time.Minute, p.Period.Duration())
		require.EqualValues(t, 7, *p.ActionsPerPeriod)
		require.False(t, p.FreezeOnChange)
		require.True(t, p.Denies("wipe"))
		require.True(t, p.Overrules("odd"))
		require.False(t, p.Overrules("other"))
		require.EqualValues(t, 5, *p.Rate("odd"))
		require.EqualValues(t, 30, *p.Rate("other"))
		require.EqualValues(t, 0, p.Concurrency("odd"))
		require.EqualValues(t, 2, p.Concurrency("other"))
		require.Equal(t, scan.Write, p.Class("odd", scan.Read))
		require.Equal(t, scan.Delete, p.Class("odd", scan.Delete))
		require.Equal(t, scan.Read, p.Class("get_order", scan.Pay))
		require.Equal(t, "900.5", p.Risk.Budget.String())
		require.Contains(t, p.Privacy.Tools, "post")
		require.Len(t, p.Risk.Tools["mail"].Rules, 2)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const yaml = "period_seconds: 90m\nblock_high_risk:\nbudgets:\n  write: 5\ntools:\n  rm:\n    class: delete\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(yaml)
	require.NoError(t, err)
	want := parse(t, `{"period_seconds": 5400, "budgets": {"write": 5}, "tools": {"rm": {"class": "delete"}}}`)
	for name, text := range map[string]string{
		"yaml":     yaml,
		"crlf":     strings.ReplaceAll(yaml, "\n", "\r\n"),
		"bom":      "\ufeff" + yaml,
		"utf-16":   utf16,
		"comments": "// mine\n{\n\t\"Period_Seconds\": \"5400\", \"budgets\": {\"Write\": 5.0,},\n\t\"tools\": {\"rm\": {\"class\": \"DELETE\"}}, /* end */ } // really",
	} {
		require.Equal(t, want, parse(t, text), name)
	}
	require.Equal(t, policy.Default(), parse(t, "# nothing yet\n"))
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"tools": {"rm": {"max_per_hour": 1}}}`:       "tools.rm.max_per_hour: no such setting",
		`{"budgets": {"write": -1}}`:                   "budgets.write: want a whole number",
		`{"budgets": {"writes": 1}}`:                   "writes",
		`{"budgets": {"read": 1}}`:                     "rate_per_minute",
		`{"period_seconds": 0}`:                        "period_seconds must be above 0",
		`{"observe": "maybe"}`:                         "observe: want true or false",
		`{"observe": true, "observe": false}`:          "duplicate",
		`{"risk": {"budget": "1,500"}}`:                "risk.budget: want a number",
		`{"risk": {"budget": 1e999999999}}`:            "risk.budget: want a number",
		`{"risk": {"tools": {"a": {"rules": [{}]}}}}`:  "risk.tools.a.rules.0 needs",
		`{"approvals": {"webhook": "example.com/in"}}`: "approvals.webhook",
		"{\n\"budgets\": }":                            "line 2",
		"budgets:\n  write: 1\n  write: 2\n":           "line 3",
		"just words":                                   "names and values",
	} {
		_, err := policy.Parse([]byte(text))
		require.ErrorContains(t, err, want, text)
	}
}

func TestExposure(t *testing.T) {
	risk := parse(t, xonta).Risk
	for _, c := range []struct{ tool, args, want string }{
		{"refund", `{"order": {"cents": 1999}}`, "19.99"},
		{"refund", `{"order": {"Cents": "1999"}}`, "19.99"},
		{"refund", `{"order": {"cents": 1, "CENTS": 9999}}`, "unknown"},
		{"refund", `{"order": {"cents": "19,99"}}`, "unknown"},
		{"refund", `{"order": {"cents": -5}}`, "unknown"},
		{"refund", `{"order": {"cents": 1e2000000000}}`, "unknown"},
		{"refund", `{}`, "unknown"},
		{"export", `{"limit": 3}`, "6"},
		{"export", `{"limit": null}`, "100"},
		{"export", `{"limit": "all"}`, "777"},
		{"mail", `{"to": "a@Shop.Example", "body": "ask b@c"}`, "1"},
		{"mail", `{"to": "a@shop.example", "body": "a@b c@d e@f"}`, "30"},
		{"mail", `{"to": ["x@elsewhere.example", "a@shop.example"]}`, "100"},
	} {
		price, priced := risk.Price(c.tool, true)
		require.True(t, priced)
		got := "unknown"
		if exposure, known := price.Of([]byte(c.args)); known {
			got = exposure.String()
		}
		require.Equal(t, c.want, got, c.args)
	}
}

func TestReloadKeepsTheLastGoodVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	_, err := policy.Open(path, policy.Options{})
	require.ErrorIs(t, err, os.ErrNotExist)
	source, err := policy.Open(path, policy.Options{Optional: true, Amend: func(p *policy.Policy) { p.Observe = true }})
	require.NoError(t, err)
	save := func(text string) error {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return source.Reload()
	}

	require.NoError(t, save("max_actions: 3"))
	good := source.Current()
	require.EqualValues(t, 3, *good.MaxActions)
	require.True(t, good.Observe)

	require.NoError(t, save(""))
	require.ErrorContains(t, save("max_actions: lots"), "max_actions")
	require.NoError(t, source.Reload(), "a broken version is reported once")
	require.Same(t, good, source.Current())

	require.NoError(t, save("max_actions: 40"))
	require.EqualValues(t, 40, *source.Current().MaxActions)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(xonta), []byte(`{"order": {"cents": 5}, "to": ["a"]}`))
	f.Add([]byte("budgets: {write: 5}\napprovals:\n  wait_seconds: 1.5\n"), []byte(`[]`))
	f.Fuzz(func(t *testing.T, data, args []byte) {
		p, err := policy.Parse(data)
		if err != nil {
			return
		}
		sent, err := p.JSON()
		require.NoError(t, err)
		_, err = policy.Parse(sent)
		require.NoError(t, err)
		for _, price := range p.Risk.Tools {
			exposure, _ := price.Of(args)
			require.False(t, exposure.IsNegative())
		}
	})
}
