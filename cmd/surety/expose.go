package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
)

func (a *app) exposeCommands() []*cobra.Command {
	return []*cobra.Command{a.withNode(a.exposeCommand()), a.withNode(a.allowCommand()), a.withNode(a.blockCommand())}
}

type exposeFlags struct {
	expose.Server
	env, headers []string
	remove       bool
}

func (a *app) exposeCommand() *cobra.Command {
	var e exposeFlags
	cmd := &cobra.Command{
		Use:   "expose [NAME (-- CMD... | --url URL | --remove)]",
		Short: "Put a tool server behind the node's gateway",
		Long: `Put a tool server at /gw/NAME/mcp. The node keeps its credentials, and nobody can
call it before "surety allow". With no arguments, list the servers.`,
		Example: `  surety expose shop --url https://shop.internal/mcp --header "Authorization: Bearer $TOKEN"
  surety expose files --env API_KEY -- npx -y @modelcontextprotocol/server-filesystem /srv/share`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch ctx := cmd.Context(); {
			case len(args) == 0 && e.URL == "" && !e.remove:
				return a.showGateway(ctx, a.printServers)
			case len(args) == 0 || cmd.ArgsLenAtDash() == 0:
				return errors.New("give the server a NAME first")
			case len(args) > 1 && e.URL != "":
				return errors.New("name one server: either a command after --, or --url URL")
			case e.remove:
				return a.removeRule(ctx, "The server is gone, with its credentials and grants.", "servers", args[0])
			default:
				e.Name, e.Command = args[0], args[1:]
				return a.expose(ctx, e)
			}
		},
	}
	f := cmd.Flags()
	f.StringVar(&e.URL, "url", "", "`URL` of a Streamable HTTP server, in place of a command")
	f.StringArrayVar(&e.headers, "header", nil, "`'Name: value'` to send to --url; repeatable")
	f.StringArrayVar(&e.env, "env", nil, "`NAME=value` for the command, or NAME to pass its value here; repeatable")
	f.StringVar(&e.Policy, "gate-policy", "", "gate policy `FILE` with budgets and approvals for this server")
	f.BoolVar(&e.remove, "remove", false, "take the server away")
	return cmd
}

// server completes what the flags say. The node runs elsewhere and later, so paths are made absolute.
func (e exposeFlags) server(local bool) (s expose.Server, err error) {
	s = e.Server
	s.Env, s.Headers = map[string]string{}, map[string]string{}
	for _, header := range e.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return s, errors.New("write --header as 'Name: value'")
		}
		s.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for _, variable := range e.env {
		name, value, ok := strings.Cut(variable, "=")
		if !ok {
			if value, ok = os.LookupEnv(name); !ok {
				return s, fmt.Errorf("--env %s: no such variable is set here", name)
			}
		}
		s.Env[name] = value
	}
	if local && s.Policy != "" {
		s.Policy, err = filepath.Abs(s.Policy)
	}
	if local && len(s.Command) > 0 && err == nil {
		if s.Command[0], err = exec.LookPath(s.Command[0]); err == nil {
			s.Dir, err = os.Getwd()
		}
	}
	return s, err
}

func (a *app) expose(ctx context.Context, e exposeFlags) error {
	server, err := e.server(a.nodeURL == "")
	if err != nil {
		return err
	}
	exposed, err := client.Post[api.Exposed](ctx, a.node(), "/v1/admin/servers", server)
	if err != nil {
		return err
	}
	return a.show(exposed, func() {
		var rows [][]string
		for _, tool := range exposed.Tools {
			rows = append(rows, []string{tool.Name, string(tool.Class), string(tool.Verdict)})
		}
		a.table([]string{"tool", "class", "verdict"}, rows)
		a.say("\n%s is at %s while `surety node` runs.", exposed.Name, exposed.URL)
		a.say("Let callers in with: surety allow %s --issuer DID --tools NAME,NAME%s", exposed.Name, a.nodeFlags())
	})
}

func (a *app) showGateway(ctx context.Context, text func(expose.State)) error {
	state, err := client.Get[expose.State](ctx, a.node(), "/v1/admin/gateway")
	if err != nil {
		return err
	}
	return a.show(state, func() { text(state) })
}

func (a *app) removeRule(ctx context.Context, done string, path ...string) error {
	for i := range path {
		path[i] = url.PathEscape(path[i])
	}
	out, err := client.Call[struct{}](ctx, a.node(), http.MethodDelete, "/v1/admin/"+strings.Join(path, "/"), nil)
	if err != nil {
		return err
	}
	return a.show(out, func() { a.say("%s", done) })
}

func (a *app) printServers(state expose.State) {
	var rows [][]string
	for _, s := range state.Servers {
		rows = append(rows, []string{s.Name, s.Path, s.Target, strings.Join(s.Secrets, ", ")})
	}
	a.table([]string{"name", "path", "server", "credentials kept"}, rows)
}

func (a *app) allowCommand() *cobra.Command {
	var (
		grant   admit.Grant
		byLevel []string
		remove  bool
	)
	cmd := &cobra.Command{
		Use:   "allow [SERVER (--issuer NODE | --agent AGENT) (--tools NAMES | --remove)]",
		Short: "Let an issuer's agents, or one agent, call named tools",
		Long: `Let an issuer's agents, or one agent, call named tools of a server: one that is
exposed, or that of one of this node's agents. A new grant replaces the last to
the same identity. With no arguments, list the grants.`,
		Example: `  surety allow shop --issuer did:webvh:Qm... --tools get_order,refund --quota 100/hour`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch ctx, to := cmd.Context(), grant.Issuer+grant.Agent; {
			case len(args) == 0 && to == "":
				return a.showGateway(ctx, a.printGrants)
			case len(args) == 0 || (grant.Issuer == "") == (grant.Agent == ""):
				return errors.New("name the SERVER, and either --issuer or --agent")
			case remove:
				return a.removeRule(ctx, "The grant is withdrawn.", "grants", args[0], to)
			default:
				grant.Server = args[0]
				return a.allow(ctx, grant, byLevel)
			}
		},
	}
	f := cmd.Flags()
	f.StringVar(&grant.Issuer, "issuer", "", "DID or id of the `NODE` whose agents may call")
	f.StringVar(&grant.Agent, "agent", "", "DID or id of the one `AGENT` that may call")
	f.StringSliceVar(&grant.Tools, "tools", nil, "`NAMES` of the tools, or '*' for all, with resources and prompts")
	f.TextVar(&grant.Quota, "quota", admit.Quota{}, "`CALLS/PERIOD` for each agent, such as 100/hour")
	f.TextVar(&grant.Total, "total-quota", admit.Quota{}, "`CALLS/PERIOD` for all these agents together")
	f.StringSliceVar(&byLevel, "level-quotas", nil, "in place of --quota, four `QUOTAS`: for the levels 0 to 3")
	f.IntVar(&grant.Level, "level", 0, "the least `LEVEL` that a caller must have")
	f.BoolVar(&remove, "remove", false, "withdraw the grant")
	return cmd
}

func (a *app) allow(ctx context.Context, grant admit.Grant, byLevel []string) error {
	for _, text := range byLevel {
		var quota admit.Quota
		if err := quota.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
			return fmt.Errorf("--level-quotas: %w", err)
		}
		grant.ByLevel = append(grant.ByLevel, quota)
	}
	for i := range grant.Tools {
		grant.Tools[i] = strings.TrimSpace(grant.Tools[i])
	}
	allowed, err := client.Post[api.Allowed](ctx, a.node(), "/v1/admin/grants", grant)
	if err != nil {
		return err
	}
	return a.show(allowed, func() {
		a.say("Granted %s at %s", strings.Join(allowed.Tools, ", "), allowed.URL)
		if len(allowed.Unlisted) > 0 {
			a.say("The server did not list %s when it was exposed: check the spelling.", strings.Join(allowed.Unlisted, ", "))
		}
	})
}

func (a *app) printGrants(state expose.State) {
	var rows [][]string
	for _, g := range state.Grants {
		to, quota := "issuer ", g.Quota.String()
		if g.Agent != "" {
			to = "agent "
		}
		if g.ByLevel != nil {
			quota = fmt.Sprint(g.ByLevel)
		}
		rows = append(rows, []string{g.Server, to + string(g.To()), strings.Join(g.Tools, ", "), strconv.Itoa(g.Level), cmp.Or(quota, "-"), cmp.Or(g.Total.String(), "-")})
	}
	a.table([]string{"server", "to", "tools", "level", "quota", "total quota"}, rows)
}

func (a *app) blockCommand() *cobra.Command {
	var block admit.Block
	var remove bool
	cmd := &cobra.Command{
		Use: "block [AGENT|NODE]", Short: "Cut an agent or a whole issuer off from this gateway at once", Args: cobra.MaximumNArgs(1),
		Long: `Cut an agent, or every agent of an issuer, off from this node's gateway, whatever
is granted. Its open streams, waiting approvals and allowances end. No other
node hears of it. With no arguments, list the blocks.`,
		PreRunE: a.needFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 && remove:
				return errors.New("name the AGENT or NODE whose block to lift")
			case len(args) == 0:
				return a.showGateway(cmd.Context(), a.printBlocks)
			case remove:
				return a.removeRule(cmd.Context(), "The block is lifted.", "blocks", args[0])
			}
			block.Subject = args[0]
			stored, err := client.Post[admit.Block](cmd.Context(), a.node(), "/v1/admin/blocks", block)
			if err != nil {
				return err
			}
			return a.show(stored, func() { a.say("Blocked %s. Nothing of it is open or waiting here.", stored.Subject) })
		},
	}
	cmd.Flags().StringVar(&block.Reason, "reason", "", "why; it stays on this node")
	cmd.Flags().BoolVar(&remove, "remove", false, "lift the block")
	return cmd
}

func (a *app) printBlocks(state expose.State) {
	var rows [][]string
	for _, b := range state.Blocks {
		rows = append(rows, []string{b.Subject, b.Since.Format(time.DateTime), b.Reason})
	}
	a.table([]string{"blocked", "since (utc)", "reason"}, rows)
}
