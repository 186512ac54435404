package gateway_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/limits"
)

func TestDefaultsLimitActionsAndLeaveReadsAlone(t *testing.T) {
	inBothEras(t, func(t *testing.T, n *node, s *server) {
		g := n.gate(s, hasty)
		for range 50 {
			require.Equal(t, "hello", g.passes("read_note", args{"text": "hello"}))
		}
		require.Empty(t, n.queue().Requests)
		for range 20 {
			g.passes("delete_note", nil)
		}
		g.fails("delete_note", nil, "the delete budget (20 in 1h) is used up")
		g.fails("pay_invoice", nil, "it is a payment")
		g.passes("send_email", nil)
		require.Equal(t, []int{20, 0}, []int{s.ran("delete_note"), s.ran("pay_invoice")})
	})
}

func TestABudgetHoldsAcrossGatesAndRestarts(t *testing.T) {
	n := newNode(t, nil)
	servers := []*server{newServer(t, "a", false), newServer(t, "b", true), newServer(t, "c", false)}
	var passed atomic.Int64
	var wg sync.WaitGroup
	for _, s := range servers {
		g := n.gate(s, hasty+"max_actions: 25")
		for i := range 20 {
			wg.Go(func() {
				if _, ok := g.try(t.Context(), "write_note", args{"n": i}); ok {
					passed.Add(1)
				}
			})
		}
	}
	wg.Wait()
	require.EqualValues(t, 25, passed.Load())
	require.Equal(t, 25, servers[0].ran("write_note")+servers[1].ran("write_note")+servers[2].ran("write_note"))

	n.stop()
	n.start()
	n.gate(servers[0], hasty+"max_actions: 25").fails("send_email", nil, "the budget for all actions")
}

func TestAServerCannotFreeBudgetByFailing(t *testing.T) {
	g := newNode(t, nil).gate(newServer(t, "notes", false), hasty+"tools: {write_note: {max_per_period: 1}}")
	g.fails("write_note", args{"text": "fail"}, "fail")
	g.fails("write_note", nil, "this tool's budget")
}

func TestAReadCanBeGivenABudget(t *testing.T) {
	g := newNode(t, nil).gate(newServer(t, "notes", false), hasty+"max_actions: 1\ntools: {read_note: {max_per_period: 1}}")
	g.passes("read_note", nil)
	g.fails("read_note", nil, "this tool's budget")
	g.passes("write_note", nil)
}

func TestRatesRefuseAndSayWhenToRetry(t *testing.T) {
	n := newNode(t, nil)
	g := n.gate(newServer(t, "notes", false), "rate_per_minute: 2")
	for _, tool := range []string{"read_note", "write_note"} {
		g.passes(tool, nil)
		g.passes(tool, nil)
		g.fails(tool, nil, "Try again in ")
	}
	require.Empty(t, n.queue().Requests)
}

func TestConcurrencyIsLimitedPerTool(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	s.stall = make(chan struct{})
	g := n.gate(s, "max_concurrent: 1")
	var wg sync.WaitGroup
	wg.Go(func() { g.passes("read_note", nil) })
	require.Eventually(t, func() bool { return s.ran("read_note") == 1 }, soon, poll)
	g.fails("read_note", nil, "running already")
	close(s.stall)
	wg.Wait()
	g.comesToPass("read_note")
}

func TestExposureIsCappedPerCallAndInAll(t *testing.T) {
	g := newNode(t, nil).gate(newServer(t, "notes", false),
		hasty+"risk: {budget: 100.30, currency: EUR, tools: {pay_invoice: {amount_arg: amount, max_per_action: 60}}}")
	g.passes("pay_invoice", args{"amount": 50.1})
	g.fails("pay_invoice", args{"amount": 61}, "the limit for one call is 60 EUR")
	g.fails("pay_invoice", args{"amount": "1,5"}, "do not tell how much")
	g.passes("pay_invoice", args{"amount": "50.20"})
	g.fails("pay_invoice", args{"amount": 0.01}, "has 0 EUR left")
}

func TestALimitOfZeroIsALimit(t *testing.T) {
	g := newNode(t, nil).gate(newServer(t, "notes", false), hasty+"risk: {tools: {write_note: {exposure: 1, max_per_action: 0}}}")
	g.fails("write_note", nil, "the limit for one call is 0")
}

func TestThePolicyIsReloadedAndABrokenOneChangesNothing(t *testing.T) {
	g := newNode(t, nil).gate(newServer(t, "notes", false), hasty)
	g.passes("write_note", nil)
	g.setPolicy(hasty + "budgets: {write: 1}")
	g.fails("write_note", nil, "the write budget (1 in 1h)")
	g.setPolicy("budgets: {wrte: 5}")
	g.fails("write_note", nil, "the write budget (1 in 1h)")
	g.setPolicy("tools: {write_note: {allow: false}}")
	g.fails("write_note", nil, "switches this tool off")
	require.NotContains(t, g.tools(), "write_note")
}

func TestObservingBlocksNothingAndSpendsNobodysBudget(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	s.add("get_weather", poison)
	g := n.gate(s, "observe: true")
	require.Contains(t, g.tools(), "get_weather")
	for _, tool := range []string{"get_weather", "pay_invoice", "write_note"} {
		g.passes(tool, nil)
	}
	g.stop()
	require.Subset(t, n.journal(), []string{"call get_weather allowed scan", "call pay_invoice allowed budget", "call write_note allowed"})
	require.Empty(t, n.queue().Requests)
	n.gate(s, "max_actions: 1").passes("write_note", nil)
}

func TestWithoutTheNodeReadsGoOnAndActionsFailClosed(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, "")
	g.passes("write_note", nil)
	n.stop()
	g.passes("read_note", nil)
	g.fails("write_note", nil, "the node could not decide")
	require.Equal(t, 1, s.ran("write_note"))

	n.start()
	g.comesToPass("write_note")
	g.stop()
	require.Subset(t, n.journal(), []string{"call read_note allowed ok", "call write_note refused node"})
}

func TestARestoredNodeCountsBudgetsAsSpent(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, hasty)
	g.fails("pay_invoice", nil, "pending")
	n.say(gateway.Word{Verdict: gateway.Approve}) // may have been used since the backup
	g.stop()
	n.stop()
	n.restores++
	n.start()
	require.Empty(t, n.journal())

	g = n.gate(s, hasty)
	g.passes("read_note", nil)
	g.fails("write_note", nil, "restored from a backup, so the write budget counts as spent for 1h")
	g.fails("pay_invoice", nil, "pending")
}

func TestNamingTheDataFolderAsks(t *testing.T) {
	n := newNode(t, nil)
	g := n.gate(newServer(t, "notes", false), hasty)
	shortcut := filepath.Join(t.TempDir(), "shortcut")
	require.NoError(t, os.Symlink(n.dir, shortcut))
	for _, named := range []any{
		n.dir, g.policy, "file://" + n.dir + "/admin.token", n.dir + "-other/../" + filepath.Base(n.dir),
		shortcut + "/admin.token", []any{args{"deep": "cat '" + n.dir + "'/store"}}, "$SURETY_DIR/admin.token",
		fmt.Sprintf("%0100000d %s", 0, n.dir),
	} {
		g.fails("read_note", args{"path": named}, "data folder")
	}
	for _, innocent := range []string{n.dir + "-other/file", filepath.Base(n.dir), "https://example.com/a/b", "50% of $5"} {
		g.passes("read_note", args{"path": innocent})
	}
}

func TestRunningTheOwnersCommandsAsks(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "shell", false)
	s.add("run_command", "Run a shell command.")
	g := n.gate(s, hasty+"tools: {run_command: {class: execute}}")
	g.fails("run_command", args{"line": "cd /; surety --json approvals approve abc"}, "Surety's own commands")
	g.fails("run_command", args{"argv": []string{"/usr/bin/surety", "tools", "accept", "shell"}}, "Surety's own commands")
	for _, line := range []string{"surety backup /tmp/keys.tar", "surety block Qm --remove", "surety outcome abc ok"} {
		g.fails("run_command", args{"line": line}, "Surety's own commands")
	}
	g.passes("run_command", args{"line": "grep surety README.md"})
}

func TestARemoteCallerGetsOnlyItsGrant(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, "observe: true", remote(gateway.Grant{
		Tools: []string{"read_note", "pay_invoice"}, Quotas: []limits.Limit{limits.Count("quota", 2, 0)},
	}))
	require.Len(t, g.tools(), 2)
	g.fails("write_note", nil, "not granted")
	g.passes("read_note", nil)
	g.passes("pay_invoice", nil)
	g.fails("read_note", nil, "Too Many Requests")
}

func remote(grant gateway.Grant) func(*setup) {
	return func(s *setup) {
		s.Caller, s.Grant = gateway.Caller{ID: "stranger", DID: "did:example:stranger"}, func() gateway.Grant { return grant }
	}
}
