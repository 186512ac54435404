package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "A shop, a support agent and a pack of tickets, to try things on"}
	cmd.AddCommand(a.demoAgent(), a.demoPack(), demoShop(), a.demoCall())
	return cmd
}

// modelFlags chooses what the demo agent runs on.
type modelFlags struct {
	profile, earlier, url, key, name, senior string
	seed                                     uint64
	adopted                                  []recipe.Recipe
}

func newModelFlags(cmd *cobra.Command) *modelFlags {
	m, f := &modelFlags{}, cmd.Flags()
	f.StringVar(&m.profile, "profile", "good", "the stand-in model's `SKILL`: strong, good, bad-at-money, middling or weak")
	f.StringVar(&m.earlier, "earlier", "", "the `SKILL` that a rollback returns it to")
	f.Func("adopt", "a recipe to follow on every task, as `JSON`; repeatable", func(text string) error {
		var r recipe.Recipe
		err := json.Unmarshal([]byte(text), &r)
		m.adopted = append(m.adopted, r)
		return cmp.Or(err, r.Check())
	})
	f.Uint64Var(&m.seed, "seed", 1, "seeds the stand-in's mistakes")
	f.StringVar(&m.url, "model-url", "", "base `URL` of an OpenAI-compatible API to use instead, such as http://localhost:11434/v1")
	f.StringVar(&m.name, "model", "", "the model's `NAME` there")
	f.StringVar(&m.senior, "senior-model", "", "`NAME` of the model for recipes that ask for a senior")
	f.StringVar(&m.key, "model-key", "", "its API `KEY`; SURETY_MODEL_KEY keeps it out of the process list")
	return m
}

// model returns a model for a pack's rules, or with nil for the shop.
func (m *modelFlags) model(rules *pack.Rules) (demo.Model, error) {
	if (m.url == "") != (m.name == "") {
		return nil, errors.New("--model-url and --model go together")
	} else if m.url != "" {
		endpoint := demo.NewEndpoint(m.url, m.key, m.name, m.senior, rules)
		endpoint.Adopted = m.adopted
		return endpoint, nil
	}
	now, err1 := profileNamed(m.profile)
	earlier, err2 := profileNamed(cmp.Or(m.earlier, m.profile))
	return demo.StandIn{Profile: now, Earlier: &earlier, Seed: m.seed, Adopted: m.adopted}, cmp.Or(err1, err2)
}

func profileNamed(name string) (demo.Profile, error) {
	for _, p := range demo.Profiles() {
		if p.Name == name {
			return p, nil
		}
	}
	return demo.Profile{}, fmt.Errorf("there is no profile %q: use strong, good, bad-at-money, middling or weak", name)
}

func (a *app) demoAgent() *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Run the demo agent as an MCP server, on standard input and output or on --http", Args: cobra.NoArgs}
	m, f := newModelFlags(cmd), cmd.Flags()
	address := f.String("http", "", "serve at `HOST:PORT`, with MCP at /mcp")
	challenges := f.String("challenges", "", "`FILE` to serve as the domain challenge; it may be written later")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		model, err := m.model(nil)
		if err != nil {
			return err
		}
		agent := demo.New(model)
		if *address == "" {
			return agent.MCP.Run(cmd.Context(), &mcp.StdioTransport{})
		}
		mux := http.NewServeMux()
		if mux.Handle("/", agent); *challenges != "" {
			mux.HandleFunc("GET "+demo.ChallengePath, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, *challenges) })
		}
		return serveUntil(cmd.Context(), *address, mux)
	}
	return cmd
}

func serveUntil(ctx context.Context, address string, handler http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "It is at http://%s/mcp\n", listener.Addr())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func demoShop() *cobra.Command {
	cmd := &cobra.Command{
		Use: "shop", Short: "Run the shop's tools as an MCP server, on standard input and output or on --http", Args: cobra.NoArgs,
		Long: `Run the shop's tools as an MCP server: get_order, refund, reply, refuse, ask and escalate.

Its orders are A-1 to A-100, each paid with 1000 roubles from card-1. It pays any refund
that reaches it, and forgets everything when it ends.`,
	}
	address := cmd.Flags().String("http", "", "serve at `HOST:PORT`, with MCP at /mcp")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s := shop.Stocked(100)
		if *address == "" {
			return s.Server().Run(cmd.Context(), &mcp.StdioTransport{})
		}
		return serveUntil(cmd.Context(), *address, s.Handler())
	}
	return cmd
}

func (a *app) demoCall() *cobra.Command {
	return &cobra.Command{
		Use: "call TOOL JSON -- CMD...", Short: "Call one tool of an MCP server as a client would; exit 1 if it gives an error", Args: cobra.MinimumNArgs(3),
		Example: `  surety demo call get_order '{"order":"A-1"}' -- surety gate -- surety demo shop`,
		RunE: func(cmd *cobra.Command, args []string) error {
			arguments := jsontext.Value(args[1])
			if cmd.ArgsLenAtDash() != 2 || !arguments.IsValid() || arguments.Kind() != '{' {
				return errors.New(`give a tool, its arguments as a JSON object such as '{"order":"A-1"}', and the server after --`)
			}
			server, err := upstream.Connect(cmd.Context(), upstream.Server{Command: args[2:], Stderr: os.Stderr, Log: a.log})
			if err != nil {
				return err
			}
			defer server.Close()
			raw, err := server.Call(cmd.Context(), args[0], arguments)
			var result mcp.CallToolResult
			if err = cmp.Or(err, json.Unmarshal(raw, &result)); err != nil {
				return err
			}
			return verdict(a.show(raw, func() {
				for _, part := range result.Content {
					if text, ok := part.(*mcp.TextContent); ok {
						a.say("%s", text.Text)
					}
				}
			}), !result.IsError)
		},
	}
}

func (a *app) demoPack() *cobra.Command {
	cmd := &cobra.Command{Use: "pack FILE", Short: "Write a pack of the shop's tickets", Args: cobra.ExactArgs(1)}
	tasks, seed := cmd.Flags().Int("tasks", 2000, "how many tickets"), cmd.Flags().Uint64("seed", 1, "seeds the tickets")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *tasks < 1 || *tasks > pack.MaxTasks {
			return fmt.Errorf("--tasks is from 1 to %d", pack.MaxTasks)
		} else if _, err := os.Stat(args[0]); err == nil {
			return fmt.Errorf("%s is there already", args[0])
		}
		return a.savePack(shop.New(*seed).Pack(*tasks), args[0])
	}
	return cmd
}
