package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/rulebook"
	"github.com/surety-network/surety/node/lab"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/settings"
)

func (a *app) rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rules", Short: "Try the rules that descendants propose, and merge those that help",
		Example: `  surety rules propose checker rules.yaml
  surety rules try clerk --generator shop
  surety rules apply clerk MERGE`,
	}
	cmd.AddCommand(a.rulesPropose(), a.rulesTry(), a.rulesApply(), agentAction("show", "Show the rules that the owner has applied",
		func(ctx context.Context, agent string) error {
			return a.showBook(askAbout[lab.Book](ctx, a, agent, "rules"))
		}))
	return a.withNode(cmd)
}

func (a *app) rulesPropose() *cobra.Command {
	return &cobra.Command{
		Use: "propose CHILD FILE", Short: "Sign the rules in a YAML or JSON file as a descendant", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readFile(args[1], settings.MaxSize)
			if err != nil {
				return err
			}
			var file struct {
				Rules []rulebook.Rule `json:"rules"`
			}
			if err := settings.Unmarshal(data, &file); err != nil {
				return fmt.Errorf("%s: %w", args[1], err)
			}
			taken, err := a.owner().Propose(cmd.Context(), args[0], file.Rules)
			if err != nil {
				return err
			}
			return a.show(taken, func() { a.say("Rules that now wait for the owner's `surety rules try`: %d.", taken.Rules) })
		},
	}
}

func (a *app) rulesTry() *cobra.Command {
	var req lab.Request
	cmd := &cobra.Command{
		Use: "try AGENT --generator PACK", Short: "Try its descendants' proposals on held-out tasks; exit 1 if no rule helps", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := askHome[lab.Merge](cmd.Context(), a, args[0], "merge", req)
			if err != nil {
				return err
			}
			return verdict(a.show(m, func() { a.sayMerge(args[0], m) }), m.Accepted() != nil)
		},
	}
	cmd.Flags().StringVar(&req.Generator, "generator", "", "the `PACK` whose reserve the rules are tried on")
	_ = cmd.MarkFlagRequired("generator") // it fails only for a flag that is not there
	return cmd
}

func (a *app) sayMerge(agent string, m lab.Merge) {
	for _, v := range m.Verdicts {
		outcome := "REFUSED "
		if v.Accepted {
			outcome = "accepted"
		}
		a.say("%s %s\n         %s (%d tasks)", outcome, describeRule(v.Rule), v.Reason, v.Tasks)
	}
	a.say("\nOn %d held-out tasks of %s, a task costs %.4g %s now and %.4g with the merge.", m.Tasks, m.Generator.Name, m.Before, m.Generator.Currency, m.After)
	var rows [][]string
	for _, c := range m.Credits {
		rows = append(rows, []string{string(c.Agent), strconv.Itoa(c.Rules), fmt.Sprintf("%.4g", c.Saving.Mean), fmt.Sprintf("%.0f%%", 100*c.Share)})
	}
	if rows != nil {
		a.table([]string{"contributor", "rules", "saving", "share"}, rows)
	}
	if m.Accepted() != nil {
		a.say("\nA trial sees only its tasks, so read the accepted rules. Then: surety rules apply %s %s", shellWord(agent), m.ID)
	}
}

func describeRule(r rulebook.Rule) string {
	return cmp.Or(r.Category, "any") + ": " + cmp.Or(r.Text, "if "+r.If+" then "+r.Then)
}

func (a *app) rulesApply() *cobra.Command {
	return &cobra.Command{
		Use: "apply AGENT MERGE", Short: "Add a merge's accepted rules to the agent's", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.showBook(askHome[lab.Book](cmd.Context(), a, args[0], "merge/apply", lab.Approval{ID: canon.CID(args[1])}))
		},
	}
}

func (a *app) showBook(book lab.Book, err error) error {
	if err != nil {
		return err
	}
	return a.show(book, func() {
		a.say("Rules: %d, in version %s", len(book.Rules), book.Version)
		for _, r := range book.Rules {
			a.say("  %s", describeRule(r))
		}
	})
}
