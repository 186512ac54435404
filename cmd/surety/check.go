package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/check"
	"github.com/surety-network/surety/node/wrap"
	"github.com/surety-network/surety/trust/scan"
)

func (a *app) checkCommands() []*cobra.Command {
	return []*cobra.Command{a.checkCommand(), a.installCommand(), a.uninstallCommand(), a.surveyCommand(), a.honeytokenCommand(), a.privacyCommand()}
}

type checkFlags struct {
	wrap.Target
	file          string
	timeout       time.Duration
	sarif, strict bool
}

func (a *app) checkCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] (-- CMD... | --url URL | --tools FILE)",
		Short: "Scan an MCP server for poisoned text, and class its tools",
		Long: `Scan a server's instructions, tools, prompts and resources. No tool is called,
but a command is started with your rights: to check one that you would not run, use --tools.

Exit status: 1 if anything is blocked, 2 if the server was not scanned.`,
		Example: `  surety check -- npx -y @modelcontextprotocol/server-filesystem ~/Documents
  surety check --sarif --tools tools.json > surety.sarif`,
		Args: serverCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.Command = args
			report, err := a.check(cmd.Context(), c)
			if err != nil {
				return fmt.Errorf("not scanned: %w", err)
			}
			var result any = report
			if c.sarif {
				result, a.json = report.SARIF(), true
			}
			err = a.show(result, func() { a.printCheck(report) })
			if err == nil && (report.Verdict == scan.Block || c.strict && report.Verdict == scan.Warn) {
				return errNo
			}
			return err
		},
	}
	targetFlags(cmd, &c.Target)
	f := cmd.Flags()
	f.StringVar(&c.file, "tools", "", "`FILE` with a saved tools/list result, or - for standard input")
	f.DurationVar(&c.timeout, "timeout", 2*time.Minute, "how long the server may take to start and list")
	f.BoolVar(&c.sarif, "sarif", false, "print the findings as SARIF 2.1.0")
	f.BoolVar(&c.strict, "strict", false, "exit with 1 on a warning too")
	return cmd
}

func (a *app) check(ctx context.Context, c checkFlags) (check.Report, error) {
	switch live := c.URL != "" || len(c.Command) > 0; {
	case live == (c.file != ""):
		return check.Report{}, errors.New("name one server: a command after --, --url URL or --tools FILE")
	case c.file == "-":
		return check.File("stdin", os.Stdin)
	case !live:
		file, err := os.Open(c.file)
		if err != nil {
			return check.Report{}, err
		}
		defer file.Close()
		return check.File(c.file, file)
	}
	// The server inherits the environment, and must not get the token that approves calls.
	if err := os.Unsetenv("SURETY_TOKEN"); err != nil {
		return check.Report{}, err
	}
	server, release, err := c.Open(a.dir, a.log)
	if err != nil {
		return check.Report{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	report, err := check.Server(ctx, server)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the server did not answer within %s (--timeout)", c.timeout)
	}
	return report, err
}

func (a *app) printCheck(r check.Report) {
	var rows [][]string
	counts := map[scan.Verdict]int{}
	for _, tool := range r.Tools {
		counts[tool.Verdict]++
		rows = append(rows, []string{fmt.Sprintf("%.80s", oneLine(tool.Name)), string(tool.Class), string(tool.Verdict)})
	}
	if len(rows) > 0 {
		a.table([]string{"tool", "class", "verdict"}, rows)
	}
	explain := func(owner string, findings []scan.Finding) {
		for _, f := range findings {
			a.say("\n%s: %s %s [%s]\n  %q", f.Verdict, oneLine(owner+f.Where), f.Why, f.Rule, f.Quote)
		}
	}
	for _, tool := range r.Tools {
		explain(tool.Name+".", tool.Findings)
	}
	explain("", r.Findings)
	a.say("\nTools: %d ok, %d with a warning, %d blocked. Findings elsewhere: %d.", counts[scan.OK], counts[scan.Warn], counts[scan.Block], len(r.Findings))
	if r.Verdict == scan.Block {
		a.say("`surety gate` hides and refuses what is blocked, until you overrule it with `surety tools`.")
	}
}

// oneLine keeps a name from posing as further lines of output.
func oneLine(name string) string { return strings.ReplaceAll(name, "\n", "<U+000A>") }
