package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gen2brain/beeep"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/node/wrap"
	"github.com/surety-network/surety/store/mapped"
	"github.com/surety-network/surety/trust/settings"
)

func (a *app) gateCommands() []*cobra.Command {
	return []*cobra.Command{a.gateCommand(), a.approvalsCommand(), a.toolsCommand(), a.journalCommand()}
}

type gateFlags struct {
	wrap.Config
	http, agent string
	budget      uint32
	period      settings.Seconds
	observe     bool
}

func (a *app) gateCommand() *cobra.Command {
	var g gateFlags
	cmd := &cobra.Command{
		Use:   "gate [flags] (-- CMD... | --url URL)",
		Short: "Make an MCP server safe to leave running",
		Long: `Put a gate between an MCP client and a server. It hides poisoned tools, pins the
rest, limits actions, asks you about the risky ones and keeps a journal.

Each hour it lets through 200 writes, 100 executions, 20 deletes and 20 sends.
Beyond that, and for every payment, it asks. Reads are not limited.`,
		Example: `  surety gate -- npx -y @modelcontextprotocol/server-filesystem ~/Documents
  surety gate --budget 10 --url https://mcp.example.com/mcp`,
		Args: serverCommand,
		RunE: func(cmd *cobra.Command, args []string) error { return a.runGate(cmd, args, &g) },
	}
	targetFlags(cmd, &g.Target)
	f := cmd.Flags()
	f.StringVar(&g.http, "http", "", "serve Streamable HTTP at /mcp on this loopback `PORT`, in place of stdio")
	f.StringVar(&g.Policy, "policy", "", "policy `FILE` in JSON or YAML, reloaded on change (default: "+wrap.PolicyFile+" in the data folder, if there is one)")
	f.Uint32Var(&g.budget, "budget", 0, "ask after `N` actions in a period, of all classes together")
	f.Var(&g.period, "period", "the period of every budget, such as 30m or 24h")
	f.Lookup("period").DefValue = policy.Default().Period.String()
	f.BoolVar(&g.observe, "observe", false, "record what would be blocked, and block nothing")
	f.StringVar(&g.agent, "as", "", "serve this `AGENT`: its mandate applies, and it signs the requests to --url")
	f.StringVar(&g.Name, "name", "", "the server's `NAME` in pins and the journal (default: made from the command or URL)")
	return a.withNode(cmd)
}

func (a *app) runGate(cmd *cobra.Command, args []string, g *gateFlags) (err error) {
	g.Dir, g.Node, g.Log, g.Flags, g.In, g.Out = a.dir, a.node(), a.log, a.nodeFlags(), os.Stdin, os.Stdout
	g.Command = args
	beeep.AppName = "Surety"
	g.Desktop = func(title, text string) error { return beeep.Notify(title, text, "") }
	g.Amend = func(p *policy.Policy) {
		if cmd.Flags().Changed("budget") {
			p.MaxActions = new(policy.Count(g.budget))
		}
		if cmd.Flags().Changed("period") {
			p.Period = g.period
		}
		p.Observe = p.Observe || g.observe
	}
	if g.agent != "" {
		agent, err := a.owner().Signer(cmd.Context(), g.agent)
		if err != nil {
			return fmt.Errorf("--as %s: %w", g.agent, err)
		}
		g.Agent = &agent
	}
	if g.http != "" {
		if g.Listener, err = wrap.Listen(g.http); err != nil {
			return err
		}
		defer g.Listener.Close()
	}
	// The server inherits the environment, and must not get the token that approves its calls.
	if err := os.Unsetenv("SURETY_TOKEN"); err != nil {
		return err
	}
	mapped.ShedImage()
	return wrap.Run(cmd.Context(), g.Config)
}

// targetFlags gives a command the flags that name an MCP server. Its arguments are the server's command.
func targetFlags(cmd *cobra.Command, t *wrap.Target) {
	f := cmd.Flags()
	f.SetInterspersed(false) // what follows the program's name is the program's
	f.StringVar(&t.URL, "url", "", "`URL` of a Streamable HTTP server, in place of a command")
	f.StringArrayVar(&t.Headers, "header", nil, "`'Name: value'` to send to --url; repeatable")
	f.StringVar(&t.OAuth.ClientID, "oauth-client-id", "", "`ID` for an authorisation server at which clients cannot register themselves")
	f.StringVar(&t.OAuth.ClientSecret, "oauth-client-secret", "", "that client's `SECRET`")
	f.IntVar(&t.OAuth.Port, "oauth-port", 0, "`PORT` of that client's redirect URI, http://127.0.0.1:PORT/callback")
	f.BoolVar(&t.OAuth.AllowPrivate, "allow-private-targets", false, "let a public server name an authorisation server at a private address")
}

// serverCommand catches what is put where a server's command belongs, and is none.
func serverCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	switch _, missing := exec.LookPath(args[0]); {
	case missing == nil:
	case strings.HasPrefix(args[0], "http://") || strings.HasPrefix(args[0], "https://"):
		return errors.New("a server's address goes after --url")
	case filepath.Ext(args[0]) == ".json" && cmd.Flag("tools") != nil:
		return errors.New("a saved list of tools goes after --tools")
	case len(args) == 1 && strings.Contains(args[0], " "):
		return fmt.Errorf("there is no program %q: give the program and each of its arguments as a word of its own", args[0])
	}
	return nil
}

// nodeFlags returns what another command needs to reach the same node as this one.
func (a *app) nodeFlags() string {
	if a.nodeURL != "" {
		return " --node " + shellWord(a.nodeURL)
	} else if usual, _ := defaultDir(); usual != a.dir {
		return " --dir " + shellWord(a.dir)
	}
	return ""
}

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w/][\w./:@-]*$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
