package main

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/settings"
)

func (a *app) mandateCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use: "mandate", Short: "Say how much an agent may lose, and see why each call was decided as it was",
		Example: `  surety mandate propose clerk --budget 2000 > mandate.yaml
  surety mandate sign clerk mandate.yaml
  surety gate --as clerk -- ./shop-server
  surety mandate explain clerk --key A-1042`,
	}
	cmd.AddCommand(a.mandatePropose(), a.mandateSign(), a.mandateShow(), a.mandateExplain(), a.mandateCanary())
	return []*cobra.Command{a.withNode(cmd), a.withNode(a.outcomeCommand())}
}

func (a *app) mandatePropose() *cobra.Command {
	var wish steward.Wish
	cmd := &cobra.Command{
		Use: "propose AGENT", Short: "Print a mandate drafted from the agent's exam, to edit and sign", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query := url.Values{"pack": {wish.Pack}, "budget": {strconv.FormatFloat(wish.Budget, 'f', -1, 64)}}
			p, err := askAbout[steward.Proposal](cmd.Context(), a, args[0], "mandate/proposal?"+query.Encode())
			if err != nil {
				return err
			}
			return a.show(p, func() {
				a.say("%s\n# By the exam alone:", p.File)
				for _, price := range p.Prices {
					a.say("#   %q%s: estimated loss %s of %s; %s", price.Action, band(price.Band), sum(price.Loss), sum(price.Exposure), autonomy(price))
				}
			})
		},
	}
	cmd.Flags().StringVar(&wish.Pack, "pack", "", "the pack's `NAME` (default: that of the agent's newest exam)")
	cmd.Flags().Float64Var(&wish.Budget, "budget", 0, "the harm that you can bear in a day (default: the pack's)")
	return cmd
}

func band(digits int) string {
	if digits == 0 {
		return ""
	}
	return fmt.Sprintf(" from %.0f to under %.0f", math.Pow10(digits-1), math.Pow10(digits))
}

func autonomy(p harm.Prospect) string {
	text := "goes to a person"
	if p.Alone {
		text = fmt.Sprintf("up to %d a period alone", p.PerPeriod)
	}
	if p.MoreTasks > 0 {
		text += fmt.Sprintf(" (%d more exam tasks would earn more)", p.MoreTasks)
	}
	return text
}

func (a *app) mandateSign() *cobra.Command {
	var days float64
	cmd := &cobra.Command{
		Use: "sign AGENT FILE", Short: "Sign a mandate as the agent's owner, and put it in force", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readFile(args[1], settings.MaxSize)
			if err != nil {
				return err
			}
			rules, err := mandate.Parse(file)
			if err != nil {
				return fmt.Errorf("%s: %w", args[1], err)
			}
			filed, err := a.owner().Mandate(cmd.Context(), args[0], rules, days)
			if err != nil {
				return err
			}
			status, err := askAbout[govern.Status](cmd.Context(), a, args[0], "mandate")
			if err != nil {
				return err
			}
			return a.show(filed, func() {
				a.say("Signed. `surety gate --as %s` and every node's gateway now enforce it.\n", args[0])
				a.sayStatus(status)
			})
		},
	}
	cmd.Flags().Float64Var(&days, "days", 365, "how long the mandate lasts")
	return cmd
}

func (a *app) mandateShow() *cobra.Command {
	return &cobra.Command{
		Use: "show AGENT", Short: "Show an agent's prices, its harm by period and any alarm; exit 1 if one stands", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := askAbout[govern.Status](cmd.Context(), a, args[0], "mandate")
			if err != nil {
				return err
			}
			return verdict(a.show(status, func() { a.sayStatus(status) }), status.Alarm == nil)
		},
	}
}

func (a *app) sayStatus(s govern.Status) {
	t := s.Terms
	a.say("Budget: %s %s of harm in %s at this gateway. The risk of an overrun is kept within %.3g%%. A person costs %s. In force until %s.",
		s.Budget, t.Currency, t.Period, 100*t.Risk, t.Human, s.Until.Format(time.DateOnly))
	if s.Alarm != nil {
		a.say("ALARM since %s: %s, so every action goes to a person.\nIt clears on %s.", s.Alarm.Time.UTC().Format(time.DateTime), s.Alarm, s.Remedy)
	}
	switch {
	case t.Pack == "":
		a.say("The mandate names no pack, so prices rest on outcomes alone.")
	case s.Exam == 0:
		a.say("The agent has no exam in %s on the current version of %s: `surety exam` earns it autonomy.", t.Currency, t.Pack)
	}
	var prices, periods [][]string
	for _, p := range s.Prices {
		count := "any"
		if p.Loss > 0 {
			count = fmt.Sprintf("%.0f", math.Floor(s.Budget.InexactFloat64()/p.Loss))
		}
		note := autonomy(p)
		if p.Silent >= 0.5 {
			note += fmt.Sprintf("; %.0f lack an outcome", p.Silent)
		}
		prices = append(prices, []string{p.Action + band(p.Band), fmt.Sprintf("%.0f", p.Tasks), sum(p.Exposure), sum(p.Loss), count, note})
	}
	if prices != nil {
		a.say("")
		a.table([]string{"action", "evidence", "exposure", "est. loss", "budget/loss", "autonomy"}, prices)
	}
	for _, p := range s.Periods {
		periods = append(periods, []string{p.Start.Format(time.DateTime), p.Harm.String(), strconv.Itoa(p.Graded), p.Booked.StringFixed(2), sum(p.Bound)})
	}
	a.say("")
	a.table([]string{"period from (UTC)", "known harm", "outcomes", "with estimates", "bound"}, periods)
}

func (a *app) mandateCanary() *cobra.Command {
	var req api.CanaryRequest
	cmd := &cobra.Command{
		Use: "canary AGENT", Short: "Put tasks of the mandate's pack to the agent's server now", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			done, err := askHome[steward.Canaried](cmd.Context(), a, args[0], "canaries", req)
			if err != nil {
				return err
			}
			return a.show(done, func() {
				a.say("Of %d canaries, %d were wrong and %d were left to a person.", done.Tasks, done.Wrong, done.HandOffs)
			})
		},
	}
	cmd.Flags().IntVar(&req.Tasks, "tasks", 10, "how many")
	return cmd
}
