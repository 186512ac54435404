package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/shop"
)

func TestAnOwnerGoesFromAnExamToAnEnforcedMandate(t *testing.T) {
	d, store := newDesk(t), shop.New(1)
	web := httptest.NewServer(store.Handler())
	t.Cleanup(web.Close)
	d.server = web.URL
	write := func(name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
		return filepath.Join(d.dir, name)
	}
	run := func(args ...string) string {
		out, _ := d.command(args...).CombinedOutput()
		t.Logf("$ surety %q\n%s", args, out)
		return string(out)
	}
	d.run("agent", "register", "clerk")
	require.Contains(t, run("mandate", "propose", "clerk"), "run `surety exam`")
	d.run("exam", "--pack", write("shop.jsonl", string(store.Pack(400).Bytes())), "--tasks", "200", "--agent", "clerk", "--", "surety", "demo", "agent", "--profile", "strong")
	proposal := run("mandate", "propose", "clerk", "--budget", "20000")
	require.Contains(t, run("mandate", "sign", "clerk", write("bad.yaml", proposal+"\nbudgett: 1")), "budgett: no such setting")
	require.Contains(t, run("mandate", "sign", "clerk", write("mandate.yaml", proposal)), "Budget: 20000 RUB of harm in 24h")

	gate := d.gate("--as", "clerk")
	call := func(tool string, act shop.Act) string {
		result, err := gate.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: shop.JSON(act)})
		require.NoError(t, err)
		return result.Content[0].(*sdk.TextContent).Text
	}
	for i := range 25 { // more than the gate's own budget for sending
		require.Contains(t, call(shop.Reply, shop.Act{Order: fmt.Sprint("A-", i)}), "done")
	}
	require.Contains(t, call(shop.Refund, shop.Act{Order: "A-big", Amount: 500000}), "the mandate's cap for one action is 100000")
	require.Contains(t, run("mandate", "explain", "clerk", "--key", "A-big"), "refund on a-big for 500000: held")
	require.Contains(t, run("mandate", "explain", "clerk", "reply", `{"order":"A-99"}`), "would go through alone")

	require.Contains(t, run("outcome", "import", "clerk", write("bad.csv", "order,outcome\nA-0,right\nA-1,maybe\n")), "row 3")
	export := write("outcomes.csv", "\ufeffSupport export\r\n\r\nOrder Number;Outcome;Harm (RUB)\r\nA-0;Right;\r\nA-1;WRONG;1 200,50\r\nA-2;;\r\nZ-9;right;\r\n")
	require.Contains(t, run("outcome", "import", "clerk", export), "2 new, 0 known already.\n1 match no action of this agent, such as: Z-9")
	require.Contains(t, run("outcome", "import", "clerk", export), "0 new, 2 known")
	require.Contains(t, run("mandate", "show", "clerk"), "1200.5")
	require.Regexp(t, "No audit is waiting|Answer each", run("outcome", "audits", "clerk"))

	// Under an alarm the owner's gate asks a person, though the network has the agent as suspended.
	failures := "key,harm\n"
	for i := 2; i < 25; i++ {
		failures += fmt.Sprintf("A-%d,5000\n", i)
	}
	require.Contains(t, run("outcome", "import", "clerk", write("failures.csv", failures)), "ALARM")
	require.Eventually(t, func() bool { return strings.Contains(run("agent", "list"), "suspended") }, time.Minute, 50*time.Millisecond)
	require.Contains(t, call(shop.Escalate, shop.Act{Order: "A-30"}), "pending a person's approval, because a drift alarm")
	require.Contains(t, run("mandate", "show", "clerk"), "It clears on")
}
