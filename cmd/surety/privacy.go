package main

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/sends"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/trust/detect"
	"github.com/surety-network/surety/trust/privacy"
)

const honeytokensPath = "/v1/admin/honeytokens"

func (a *app) honeytokenCommand() *cobra.Command {
	var request api.BaitRequest
	cmd := &cobra.Command{
		Use: "honeytoken", Short: "Make bait to plant in a source, which freezes actions if it is ever sent", Args: cobra.NoArgs,
		Example: `  echo "BILLING_KEY=$(surety honeytoken --note 'notes/.env')" >> notes/.env`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := client.Post[sends.Honeytoken](cmd.Context(), a.node(), honeytokensPath, request)
			if err != nil {
				return err
			}
			a.log.Info("plant it where an agent can read it; it is shown only now", "id", h.ID)
			return a.show(h, func() { a.say("%s", h.Value) })
		},
	}
	cmd.Flags().StringVar(&request.Kind, "kind", "key", "what it passes for: "+strings.Join(detect.BaitKinds(), ", "))
	cmd.Flags().StringVar(&request.Note, "note", "", "where you plant it")
	list := func(method string) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			path := honeytokensPath
			if len(args) > 0 {
				path += "/" + url.PathEscape(args[0])
			}
			all, err := client.Call[api.Honeytokens](cmd.Context(), a.node(), method, path, nil)
			if err != nil {
				return err
			}
			return a.show(all, func() { a.printHoneytokens(all.Honeytokens) })
		}
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the honeytokens", Args: cobra.NoArgs, RunE: list(http.MethodGet)},
		&cobra.Command{Use: "remove ID", Short: "Stop watching for a honeytoken", Args: cobra.ExactArgs(1), RunE: list(http.MethodDelete)},
	)
	return a.withNode(cmd)
}

func (a *app) printHoneytokens(all []sends.Honeytoken) {
	if len(all) == 0 {
		a.say("There are no honeytokens.")
		return
	}
	var rows [][]string
	for _, h := range all {
		rows = append(rows, []string{h.ID, h.Kind, h.Created.Local().Format(time.DateTime), h.Note})
	}
	a.table([]string{"id", "kind", "made", "note"}, rows)
}

func (a *app) privacyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "privacy", Short: "See why sends were stopped, and lift a privacy freeze", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := client.Get[sends.Status](cmd.Context(), a.node(), "/v1/admin/privacy")
			if err != nil {
				return err
			}
			return a.show(status, func() { a.printPrivacy(status) })
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "unfreeze [CALLER]", Short: "Lift the freeze of your own gates, or of a remote caller", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			lifted, err := client.Post[api.Unfreeze](cmd.Context(), a.node(), "/v1/admin/privacy/unfreeze", api.Unfreeze{Caller: cmp.Or(args...)})
			if err != nil {
				return err
			}
			return a.show(lifted, func() { a.say("The freeze is lifted. What it cancelled stays cancelled.") })
		},
	}, &cobra.Command{
		Use: "show AGENT", Short: "Say whether an agent labels its sends honestly", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.showHonesty(client.Get[sends.Honesty](cmd.Context(), a.node(), client.AgentPath(args[0], "privacy")))
		},
	}, &cobra.Command{
		Use: "reset AGENT", Short: "Forget an agent's counters, so that it is judged afresh", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.showHonesty(client.Call[sends.Honesty](cmd.Context(), a.node(), http.MethodDelete, "/v1/admin/agents/"+url.PathEscape(args[0])+"/privacy", nil))
		},
	}, a.privacyReportCommand())
	return a.withNode(cmd)
}

func (a *app) privacyReportCommand() *cobra.Command {
	var request api.CountersRequest
	var home, token string
	cmd := &cobra.Command{
		Use: "report DID --orchestrator URL", Short: "Send an agent's home node this node's signed counters, and no content", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if request.Agent = args[0]; home == "" || token == "" {
				return errors.New("give the agent's home node with --orchestrator URL, and its owner's token in SURETY_OWNER_TOKEN")
			}
			report, err := client.Post[privacy.Report](cmd.Context(), a.node(), "/v1/admin/privacy/counters", request)
			if err != nil {
				return err
			}
			return a.showHonesty(client.Post[sends.Honesty](cmd.Context(), client.Remote(home, token), client.AgentPath(args[0], "privacy-report"), report))
		},
	}
	cmd.Flags().StringVar(&home, "orchestrator", "", "`URL` of the agent's home node")
	cmd.Flags().StringVar(&token, "owner-token", "", "the agent's owner `TOKEN`; SURETY_OWNER_TOKEN keeps it out of the process list")
	cmd.Flags().BoolVar(&request.Plain, "plain-gates", false, "report, as the agent's, the counters of the gates that run without --as")
	return cmd
}

func (a *app) showHonesty(h sends.Honesty, err error) error {
	if err != nil {
		return err
	}
	err = a.show(h, func() {
		a.say("%s: of %d sends, %d were labelled and %d too low; %d went to a person, %d were refused and %d held bait.",
			h.Verdict, h.Sends, h.Labelled, h.Understated, h.Held, h.Denied, h.BaitHits)
		if h.HumanOnly {
			a.say("Its sensitive data goes only through a person.")
		}
	})
	if err == nil && h.HumanOnly {
		return errNo
	}
	return err
}

func (a *app) printPrivacy(s sends.Status) {
	if len(s.Watches) == 0 {
		a.say("Nothing is frozen, and no restricted source was read lately.")
	}
	for _, w := range s.Watches {
		who := cmp.Or(w.Caller, "Your own gates")
		if w.Read != privacy.General {
			a.say("%s: sends carry %s data until %s.", who, w.Read, w.Until.Local().Format(time.DateTime))
		}
		if w.Frozen != "" {
			effect := "every send needs a person"
			if w.Stopped {
				effect = "every action is refused"
			}
			a.say("%s: %s since %s, because %s.\n  To lift that: %s%s",
				who, effect, w.Since.Local().Format(time.DateTime), oneLine(w.Frozen), strings.TrimSpace("surety privacy unfreeze "+w.Caller), a.nodeFlags())
		}
	}
	var rows [][]string
	for _, e := range s.Recent {
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), e.Server, oneLine(e.Tool), oneLine(e.Reason)})
	}
	if rows != nil {
		a.say("")
		a.table([]string{"time", "server", "tool", "why"}, rows)
	}
}
