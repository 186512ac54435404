package main

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/learner"
)

// askAbout gets one of an agent's routes at its home node.
func askAbout[Out any](ctx context.Context, a *app, agent, route string) (out Out, err error) {
	home, id, err := a.owner().Home(agent)
	if err != nil {
		return out, err
	}
	return client.Get[Out](ctx, home, client.AgentPath(id, route))
}

func adviceOn[Out any](a *app, use, short, route string, text func(Out)) *cobra.Command {
	cmd := &cobra.Command{Use: use + " AGENT", Short: short, Args: cobra.ExactArgs(1)}
	field := cmd.Flags().String("pack", "", "`NAME` of the pack to go by (default: that of the last exam)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out, err := askAbout[Out](cmd.Context(), a, args[0], route+"?field="+url.QueryEscape(*field))
		if err != nil {
			return err
		}
		return a.show(out, func() { text(out) })
	}
	return cmd
}

func (a *app) adviceCommand() *cobra.Command {
	cmd := adviceOn(a, "advice", "Get what would lower an agent's harm, human time and model costs", "advice", a.printSheet)
	cmd.AddCommand(
		adviceOn(a, "descendants", "Get who should do each category of its work", "descendant-advice", a.printStaffing),
		adviceOn(a, "orchestrators", "Get which nodes are better at its weak categories, or give a second credential", "orchestrator-advice", a.printReferrals),
		adviceOn(a, "signals", "Get what its traffic suggests", "signals", a.printSignals))
	return a.withNode(cmd)
}

func (a *app) printSheet(s advice.Sheet) {
	a.say("In %s a task costs %s %s: harm %s, people %s, models %s.", s.Field, sum(s.Cost.Total()), s.Currency, sum(s.Cost.Harm), sum(s.Cost.Human), sum(s.Cost.Models))
	if s.Cost.Tokens > 0 {
		a.say("That leaves out %s tokens, which have no price: see surety trial consent --token-price.", sum(s.Cost.Tokens))
	}
	for _, r := range s.Withdrawn {
		a.say("Withdrawn, so take it out if you built it in: %s", r.JSON())
	}
	switch {
	case s.Advice != nil:
		a.say("\nAdvice: %s.\nWhy: %s.\nRecipe: %s", s.Advice.Recipe, s.Advice.Reason, s.Advice.Recipe.JSON())
		a.say("\nThe node changes nothing. When you have, examine the agent again with a new --agent-version.")
	case s.Withheld:
		a.say("\nThis agent was drawn as a control, which is how the node learns what its advice is worth.\nAsk again after its next exam, or compare recipes now with: surety trial --sweep")
	default:
		a.say("\nThe node has nothing more to suggest.")
	}
}

func (a *app) printStaffing(s learner.Staffing) {
	var rows [][]string
	for _, c := range s.Categories {
		rows = append(rows, []string{cmp.Or(c.Category, "all"), percent(c.Share), strings.TrimSpace(strings.ReplaceAll(c.Advice, "_", " ") + " " + string(c.Child)), c.Reason})
	}
	a.table([]string{"category", "of the harm", "advice", "why, in " + s.Currency}, rows)
}

func (a *app) printReferrals(r learner.Referrals) {
	for _, s := range r.Weak {
		a.say("Weak: %s, with %d of %d right and harm %s an action.", s.Name, s.Right, s.Tasks, sum(s.Harm.Mean))
	}
	for _, p := range r.Better {
		a.say("Better at %s: %s %s (standing %.2f; %d controlled results audited).", strings.Join(p.Categories, ", "), p.Name, p.ID, p.Standing, p.Verified.Controlled)
	}
	for _, n := range r.Second {
		a.say("A second credential on the same pack: %s %s at %s.", n.Name, n.ID, n.URL)
	}
	if len(r.Better)+len(r.Second) == 0 {
		a.say("No peer is known to do better, or to offer the same pack.")
	}
}

func (a *app) printSignals(s learner.Signals) {
	for _, signal := range s.Signals {
		a.say("%s: %s.", strings.TrimSpace(strings.ReplaceAll(signal.Kind, "_", " ")+" "+strings.Join(signal.Tools, " > ")), signal.Reason)
	}
	if len(s.Signals) == 0 {
		a.say("Its last %d calls suggest no change.", s.Calls)
	}
}
