package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/shop"
)

// counterTop runs commands in a folder of its own, and holds each to an exit status and a pattern.
type counterTop struct {
	t   *testing.T
	dir string
}

// expect returns the pattern's last group.
func (c counterTop) expect(line string, status int, pattern string) string {
	c.t.Helper()
	cmd := exec.Command("surety", strings.Fields(line)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "SURETY_DIR=data")
	out, _ := cmd.CombinedOutput()
	require.Equal(c.t, status, cmd.ProcessState.ExitCode(), "%s", out)
	require.Regexp(c.t, pattern, string(out))
	groups := regexp.MustCompile(pattern).FindStringSubmatch(string(out))
	return groups[len(groups)-1]
}

func (c counterTop) save(name, text string) {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
}

func TestAJobFromStartToDecision(t *testing.T) {
	t.Parallel()
	c := counterTop{t, deskFolder(t)}
	c.expect("agent register finder", 0, "Registered")
	c.expect("job start finder --rows 1000 --floor 5", 2, "such as 0.05 or 5%")
	c.expect("job start finder --rows 1000 --checker finder", 2, "neither an agent nor its family")
	id := c.expect("job start finder --rows 103000 --price 0.02 --budget 500 --currency USD", 0, `Job (\w+) `)
	c.expect("job report "+id+" --from 1 --to 150 --found 7", 1, `(?s)money +2060.00.*PAUSED at row \d+: the success rate is below the floor of 5%`)
	c.expect("job continue "+id+" --min-rate 0.5% --max-spend 20", 0, "Spent 3 of 20 USD")
	c.expect("job sample "+id, 0, `(?m)^7$`)
	c.expect("job stop "+id, 0, "is stopped")
	c.expect("job list finder", 0, "stopped +150 of 103000")

	id = c.expect("job audit finder --rows 4", 0, `Audit (\w+) `)
	c.expect("job check "+id+" --confirmed 1,2,4 --failed 3", 0, `Out of date: 25.0% \(25.0% to 25.0%\)`)
}

func TestReceiptsAgainstATableOfClaims(t *testing.T) {
	t.Parallel()
	c := counterTop{t, deskFolder(t)}
	c.expect("agent register buyer", 0, "Registered")
	courier := c.expect("agent register courier", 0, `\nid +(\w+)`)
	c.expect("spend receipt buyer 12.50 --as courier --ref D-1", 2, "does not name")
	c.save("mandate.yaml", "currency: USD\nbudget: 25\nhuman_cost: 3\nperiod: 3650d\nspending: {allowance: 100, executors: ["+courier+"]}")
	c.expect("mandate sign buyer mandate.yaml", 0, "Signed")
	c.save("first.json", "\ufeff"+c.expect("spend receipt buyer 12.50 --as courier --ref D-1", 0, ".*SpendReceipt.*"))
	c.expect("spend receipt buyer 30 --as courier --ref D-2", 0, `"seq":2`)
	c.expect("spend receipt buyer 60 --as courier --ref D-3", 2, "only 57.5 USD left")
	c.expect("spend file first.json", 0, "0 accepted, 1 filed before")
	c.save("payments.csv", "\ufeffPayments of the day\r\n\r\nRef;Amount\r\nD-1;12,50\r\ntip;4\r\n")
	c.expect("spend claim buyer payments.csv", 1, "12.5 is independently confirmed, 4 is the agent's word, 30 is hidden")
	c.expect("spend show buyer", 1, "D-2 +30")
}

// A gate cannot tell whether the gateway that it calls is its own node's.
func TestAJobCountsEachCallThroughAGateAndAGatewayOnce(t *testing.T) {
	d := newDesk(t)
	_, own := d.node()
	far := httptest.NewServer(shop.Stocked(1).Handler())
	t.Cleanup(far.Close)
	c := counterTop{t, d.dir}
	run := func(line string, status int, pattern string) string {
		return c.expect("--dir . "+line, status, pattern)
	}
	agent := run("agent register finder", 0, `\nid +(\w+)`)
	d.run("expose", "shop", "--url", far.URL)
	d.run("allow", "shop", "--agent", agent, "--tools", shop.GetOrder)
	for _, gateway := range []string{far.URL, own} {
		id := run("job start finder --rows 100 --tool get_order --price 1 --budget 3", 0, `Job (\w+) `)
		d.server = gateway + "/gw/shop/mcp"
		gate, passed := d.gate("--as", "finder"), 0
		for range 5 {
			if gate.call(shop.GetOrder) == `there is no order ""` {
				passed++
			}
		}
		require.Equal(t, 3, passed, gateway)
		run("job stop "+id, 0, "stopped")
	}
}
