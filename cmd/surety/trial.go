package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/learner"
)

// errUndecided ends a trial that could not tell.
var errUndecided = errors.New("undecided")

// trier is the agent and the pack of some trials.
type trier struct {
	*sitter
	learner.TrialRequest
	options *pack.Options
	rules   pack.Rules
}

func trierFlags(cmd *cobra.Command) *trier {
	t, f := &trier{sitter: sitterFlags(cmd), options: packFlags(cmd)}, cmd.Flags()
	f.StringVar(&t.Field, "pack", "", "the pack: a `FILE`, or its name or version on the node")
	f.IntVar(&t.Tasks, "tasks", 0, "the most tasks to use (default 1500, or 300 for a sweep)")
	f.Float64Var(&t.Aim, "aim", trial.DefaultAim, "the saving to look for, as a `SHARE` of the cost; a smaller one takes more tasks")
	f.Float64Var(&t.TokenPrice, "token-price", 0, "the `COST` of a thousand tokens, for an agent that reports no cost")
	return t
}

func (t *trier) prepare(ctx context.Context, a *app, args []string) error {
	if t.recipes = true; t.Field == "" {
		return errors.New("give a pack with --pack")
	} else if err := t.sitter.prepare(a, args); err != nil {
		return err
	}
	row, _, err := shelve(ctx, t.home, t.id, t.Field, t.options)
	t.Field, t.rules, t.Pace = string(row.ID), row.Rules, t.pace()
	return err
}

func (t *trier) try(ctx context.Context, a *app) (learner.Tried, error) {
	if t.byNode() {
		defer t.watch(ctx)()
		return client.Post[learner.Tried](ctx, t.home, client.AgentPath(t.id, "trials"), t.TrialRequest)
	}
	return sit[learner.Tried](ctx, a, t.sitter, t.rules, "/v1/trials", api.TrialRequest{Agent: t.id, TrialRequest: t.TrialRequest})
}

// recipeFlags adds the flags that spell a recipe, and returns what reads them.
func recipeFlags(cmd *cobra.Command) func() *recipe.Recipe {
	f := cmd.Flags()
	checkers, rollback := f.Bool("checkers", false, "the recipe: add checkers"), f.Bool("rollback", false, "the recipe: go back to the version before")
	objective := f.String("objective", "", "the recipe: add this `TEXT` to the instructions")
	tier := f.String("tier", "", "the recipe: use this `TIER`: junior, senior, senior-on-risk, digest or pair")
	cmd.MarkFlagsMutuallyExclusive("checkers", "rollback", "objective", "tier")
	return func() *recipe.Recipe {
		switch {
		case *checkers:
			return &recipe.Recipe{Technique: recipe.Checkers}
		case *rollback:
			return &recipe.Recipe{Technique: recipe.Rollback}
		case *objective != "":
			return &recipe.Recipe{Technique: recipe.Objective, Text: *objective}
		case *tier != "":
			return &recipe.Recipe{Technique: recipe.Tier, Tier: *tier}
		}
		return nil
	}
}

func (a *app) trialCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trial --pack FILE (--checkers | --objective TEXT | --tier TIER | --rollback | --sweep) (-- CMD... | --url URL | --agent ID | --run CMD)",
		Short: "Try a change to an agent: the same tasks with it and without",
		Long: `Put the same tasks to an agent with and without a recipe, until it is clear whether
that lowers harm, human time and model costs together. The agent is named as for
surety exam, and gets the recipe in its tool's argument "recipe" or in $SURETY_RECIPE.

Exit status: 0 accepted, 1 rejected, 2 undecided.`,
		Args: cobra.ArbitraryArgs,
	}
	t, chosen := trierFlags(cmd), recipeFlags(cmd)
	cmd.Flags().BoolVar(&t.Sweep, "sweep", false, "estimate the cost of every tier, of checkers and of the book's best recipes")
	cmd.Flags().StringVar(&t.Category, "category", "", "`NAME` of the category that the recipe is meant for")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if t.Recipe = chosen(); (t.Recipe != nil) == t.Sweep {
			return errors.New("name one recipe (--checkers, --objective, --tier or --rollback), or --sweep")
		} else if err := t.prepare(cmd.Context(), a, args); err != nil {
			return err
		}
		tried, err := t.try(cmd.Context(), a)
		if err == nil {
			err = a.show(tried, func() { a.printTried(tried) })
		}
		if err == nil && (tried.Down() || tried.Trial != nil && tried.Trial.Verdict == trial.Undecided) {
			return errUndecided
		}
		return verdict(err, tried.Trial == nil || tried.Trial.Verdict == trial.Accepted)
	}
	cmd.AddCommand(a.consentCommand())
	return a.withNode(cmd)
}

func span(i trial.Interval) string {
	return fmt.Sprintf("%s (%s to %s)", sum(i.Mean), sum(i.Lower), sum(i.Upper))
}

func (a *app) printTried(t learner.Tried) {
	if r := t.Trial; r != nil {
		a.say("Trial: %s.\n%s: %s.", t.Recipe, r.Verdict, r.Reason)
		a.say("A task costs %s %s, and the recipe saves %s. That took %d tasks and %d calls.", sum(r.Cost), t.Currency, span(r.Saving), r.Tasks, t.Calls)
	} else {
		var rows [][]string
		for _, row := range t.Sweep {
			name, saving := "as it is", ""
			if row.Recipe != nil {
				name, saving = row.Recipe.String(), span(row.Saving)
			}
			rows = append(rows, []string{name, sum(row.Cost.Harm), sum(row.Cost.Human), sum(row.Cost.Models), sum(row.Total), saving})
		}
		a.table([]string{"per task, in " + t.Currency, "harm", "people", "models", "total", "saving"}, rows)
		a.say("These are estimates, from %d calls. A trial of one recipe proves it.", t.Calls)
	}
	if t.PackNeeded > 0 {
		a.say("With its reserve, the pack would need about %d tasks.", t.PackNeeded)
	}
	if t.Unanswered > 0 {
		a.say("%d calls had no answer, and count as hand-offs. The first: %s", t.Unanswered, t.Failure)
	}
}

func (a *app) consentCommand() *cobra.Command {
	var terms advice.Terms
	cmd := &cobra.Command{
		Use: "consent AGENT [--calls N]", Short: "Let the node try peers' recipes on your agent, or see what is left", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			left, err := askAbout[advice.Terms](cmd.Context(), a, args[0], "trial-consent")
			if changed := cmd.Flags().Changed; err == nil && (changed("calls") || changed("token-price")) {
				if left.TokenPrice = cmp.Or(terms.TokenPrice, left.TokenPrice); changed("calls") {
					left.Calls = terms.Calls
				}
				left, err = askHome[advice.Terms](cmd.Context(), a, args[0], "trial-consent", left)
			}
			if err != nil {
				return err
			}
			return a.show(left, func() { a.say("The node may make %d calls to try peers' recipes.", left.Calls) })
		},
	}
	cmd.Flags().IntVar(&terms.Calls, "calls", 0, "how many calls it may make in all; 0 withdraws consent")
	cmd.Flags().Float64Var(&terms.TokenPrice, "token-price", 0, "the `COST` of a thousand tokens, for an agent that reports no cost")
	return cmd
}
