package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/sheet"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/client"
)

func (a *app) outcomeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "outcome", Short: "Say what became of an agent's actions, and answer audits",
		Long: `Say what became of an agent's actions.

Report the right ones too. Silence is not success: outcomes earn the agent more
autonomy only if none is missing, or if the gateway drew the action for an audit.`,
	}
	var correction bool
	cmd.PersistentFlags().BoolVar(&correction, "correction", false, "let these lower the harm that was reported before")
	cmd.AddCommand(a.outcomeAdd(&correction), a.outcomeImport(&correction), a.outcomeAudits())
	return cmd
}

func (a *app) outcomeAdd(correction *bool) *cobra.Command {
	var (
		report govern.Report
		loss   float64
	)
	cmd := &cobra.Command{
		Use: "add AGENT [KEY] right|wrong", Short: "Report one outcome, by the action's key or its --number", Args: cobra.RangeArgs(2, 3),
		Example: "  surety outcome add clerk A-1042 wrong --harm 1500\n  surety outcome add clerk --number 17 right",
		RunE: func(cmd *cobra.Command, args []string) error {
			right, err := client.Verdict(args[len(args)-1])
			if err != nil {
				return err
			}
			if report.Right = &right; len(args) == 3 {
				report.Key = args[1]
			}
			if cmd.Flags().Changed("harm") {
				report.Harm = &loss
			}
			if err := report.Check(); err != nil {
				return err
			}
			return a.report(cmd.Context(), args[0], []govern.Report{report}, *correction)
		},
	}
	cmd.Flags().Uint64Var(&report.Number, "number", 0, "the decision's number, in place of a key")
	cmd.Flags().StringVar(&report.Tool, "tool", "", "which of the key's actions")
	cmd.Flags().Float64Var(&loss, "harm", 0, "what it cost (default for a wrong action: its whole exposure)")
	return cmd
}

func (a *app) outcomeImport(correction *bool) *cobra.Command {
	var columns client.OutcomeColumns
	cmd := &cobra.Command{
		Use: "import AGENT FILE", Short: "Report the outcomes in a CSV or XLSX file; to import it again changes nothing", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readFile(args[1], sheet.MaxBytes/2)
			if err != nil {
				return err
			}
			reports, err := client.ReadOutcomes(data, columns)
			if err != nil {
				return fmt.Errorf("%s: %w; nothing was imported", args[1], err)
			}
			return a.report(cmd.Context(), args[0], reports, *correction)
		},
	}
	f := cmd.Flags()
	f.StringVar(&columns.Key, "key", "", "`COLUMN` of the key (default: key, order, ticket or id)")
	f.StringVar(&columns.Outcome, "outcome", "", "`COLUMN` that says right or wrong (default: outcome)")
	f.StringVar(&columns.Harm, "harm-column", "", "`COLUMN` of the harm (default: harm or loss)")
	f.StringVar(&columns.Tool, "tool-column", "", "`COLUMN` of the tool, where a key has several actions (default: tool)")
	f.StringVar(&columns.DecimalMark, "decimal-mark", "", "the file's decimal `MARK`, . or , if its numbers leave that open")
	return cmd
}

func (a *app) report(ctx context.Context, agent string, reports []govern.Report, correction bool) error {
	home, id, err := a.owner().Home(agent)
	if err != nil {
		return err
	}
	out, err := home.Report(ctx, id, reports, correction)
	if err != nil {
		return err
	}
	return verdict(a.show(out, func() {
		a.say("Outcomes recorded: %d new, %d known already.", out.Graded, out.Unchanged)
		if out.Kept > 0 {
			a.say("%d keep the greater harm that was reported before; --correction lowers it.", out.Kept)
		}
		if out.Unmatched > 0 {
			a.say("%d match no action of this agent, such as: %s", out.Unmatched, strings.Join(out.Examples, ", "))
		}
		if out.Alarm != nil {
			a.say("ALARM: %s, so every action goes to a person. See `surety mandate show %s`.", out.Alarm, agent)
		}
	}), out.Unmatched < len(reports))
}

func (a *app) outcomeAudits() *cobra.Command {
	query := govern.Query{Audits: true}
	cmd := &cobra.Command{
		Use: "audits AGENT", Short: "List the actions that were drawn at random for a person to grade", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			page, err := a.decisions(cmd.Context(), args[0], query)
			if err != nil {
				return err
			}
			return a.show(page, func() {
				if len(page.Decisions) == 0 {
					a.say("No audit is waiting.")
					return
				}
				var rows [][]string
				for _, d := range page.Decisions {
					rows = append(rows, []string{fmt.Sprint(d.Number), d.Time.UTC().Format(time.DateTime), d.Tool, d.Key, d.Amount.String(), string(d.Verdict)})
				}
				a.table([]string{"decision", "time (UTC)", "tool", "key", "amount", "verdict"}, rows)
				a.say("\nAnswer each with `surety outcome add %s --number N right|wrong`. Each that is passed over is taken for wrong before the others can earn autonomy.", args[0])
			})
		},
	}
	cmd.Flags().IntVar(&query.Limit, "last", 100, "how many, newest first")
	return cmd
}
