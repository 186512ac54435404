package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/trust/harm"
)

func (a *app) mandateExplain() *cobra.Command {
	var (
		query  govern.Query
		number uint64
		facts  []string
	)
	cmd := &cobra.Command{
		Use: "explain AGENT [TOOL [ARGUMENTS]]", Short: "Give the grounds of past decisions, or say what would become of a call", Args: cobra.RangeArgs(1, 3),
		Example: `  surety mandate explain clerk --key A-1042
  surety mandate explain clerk refund '{"order":"A-7","amount":900,"card":"c1"}' --fact 'order={"paid":900,"refunded":0,"card":"c1"}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return a.suppose(cmd.Context(), args, facts)
			}
			if number > 0 {
				query.Below, query.Limit = number+1, 1
			}
			page, err := a.decisions(cmd.Context(), args[0], query)
			if err != nil {
				return err
			}
			page.Decisions = slices.DeleteFunc(page.Decisions, func(d govern.Decision) bool { return number > 0 && d.Number != number })
			return verdict(a.show(page, func() {
				if len(page.Decisions) == 0 {
					a.say("This gateway has made no such decision.")
				}
				for _, d := range page.Decisions {
					a.sayDecision(d)
				}
			}), len(page.Decisions) > 0)
		},
	}
	cmd.Flags().StringVar(&query.Key, "key", "", "only the decisions about this `KEY`, such as an order number")
	cmd.Flags().Uint64Var(&number, "number", 0, "only the decision with this number")
	cmd.Flags().IntVar(&query.Limit, "last", 10, "how many decisions, newest first")
	cmd.Flags().StringArrayVar(&facts, "fact", nil, "`NAME=JSON` that a lookup would give")
	return cmd
}

func (a *app) decisions(ctx context.Context, agent string, q govern.Query) (api.Decisions, error) {
	return askAbout[api.Decisions](ctx, a, agent, "decisions?"+url.Values{
		"key": {q.Key}, "audits": {strconv.FormatBool(q.Audits)}, "below": {fmt.Sprint(q.Below)}, "limit": {strconv.Itoa(q.Limit)},
	}.Encode())
}

func (a *app) suppose(ctx context.Context, args, facts []string) error {
	call := api.Supposition{Tool: args[1], Facts: map[string]jsontext.Value{}}
	if len(args) > 2 {
		if call.Arguments = jsontext.Value(args[2]); !call.Arguments.IsValid() || call.Arguments.Kind() != '{' {
			return errors.New(`the arguments must be a JSON object, such as '{"amount":900}'`)
		}
	}
	for _, fact := range facts {
		name, value, _ := strings.Cut(fact, "=")
		if call.Facts[name] = jsontext.Value(value); !call.Facts[name].IsValid() {
			return fmt.Errorf("--fact %s: want NAME=JSON", name)
		}
	}
	d, err := askHome[govern.Decision](ctx, a, args[0], "mandate/explain", call)
	if err != nil {
		return err
	}
	return verdict(a.show(d, func() { a.sayDecision(d) }), d.Verdict == govern.Alone)
}

func (a *app) sayDecision(d govern.Decision) {
	what := d.Tool
	if d.Key != "" {
		what += " on " + d.Key
	}
	if !d.Amount.IsZero() {
		what += " for " + d.Amount.String()
	}
	if d.Number > 0 {
		a.say("Decision %d, %s: %s: %s", d.Number, d.Time.UTC().Format(time.DateTime), what, strings.ReplaceAll(string(d.Verdict), "_", " "))
	} else {
		a.say("%s would %s.", what, map[govern.Verdict]string{govern.Alone: "go through alone", govern.Held: "go to a person", govern.Refused: "be refused"}[d.Verdict])
	}
	for _, f := range d.Findings {
		if a.say("  because %s", f.Reason); f.Detail != "" {
			a.say("    %s", f.Detail)
		}
	}
	if p := d.Price; p != nil {
		a.say("  exposure %s; estimated loss %s, on the evidence of %.0f like it; chance of ending the period over budget %.2f%%",
			sum(p.Exposure), sum(p.Loss), p.Evidence, 100*p.Chance)
	}
	if d.Action != nil && d.Action.Check == harm.Skipped {
		a.say("  the agent skipped its check")
	}
	if d.Harm != nil {
		a.say("  outcome: harm %s", d.Harm)
	} else if d.Action != nil && d.Action.Lane == harm.Audited {
		a.say("  drawn for an audit")
	}
}
