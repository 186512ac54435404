package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/sheet"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/spend"
	"github.com/surety-network/surety/trust/receipt"
	"github.com/surety-network/surety/trust/settings"
)

func (a *app) spendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "spend", Short: "Hold what an agent says it paid against the receipts of those who took the money",
		Example: `  surety spend receipt buyer 12.50 --as courier --ref D-1042
  surety spend claim buyer payments.csv
  surety spend show buyer`,
	}
	cmd.AddCommand(a.spendClaim(), a.spendReceipt(), a.spendFile(), &cobra.Command{
		Use: "show AGENT", Short: "Show what an agent and its descendants paid; exit 1 if any is hidden", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.showSpending(askAbout[spend.Statement](cmd.Context(), a, args[0], "spend"))
		},
	})
	return cmd
}

func (a *app) showSpending(s spend.Statement, err error) error {
	if err != nil {
		return err
	}
	return verdict(a.show(s, func() { a.saySpending(s) }), s.Verdict != spend.HiddenSpending)
}

func (a *app) saySpending(s spend.Statement) {
	if len(s.Executors)+len(s.Periods) == 0 {
		a.say("The agent's mandate names no executors, so no receipts count. Add `spending: {allowance, executors}` to it.")
		return
	}
	a.say("%s: in %s, %s is independently confirmed, %s is the agent's word, %s is hidden and %s is not yet reported.",
		s.Verdict, s.Currency, s.Confirmed, s.AgentsWord, s.Hidden, s.Unreported)
	var rows, hidden [][]string
	var notes []string
	for _, p := range s.Periods {
		start := p.Start.Format(time.DateTime)
		if p.Over {
			notes = append(notes, fmt.Sprintf("The period from %s is over the allowance of %s.", start, s.Allowance))
		}
		for _, c := range p.Accounts {
			rows = append(rows, []string{start, fmt.Sprintf("%.12s", c.Payer), fmt.Sprintf("%.24s", c.Executor),
				c.Confirmed.String(), c.AgentsWord.String(), c.Hidden.String(), c.Unreported.String(), fmt.Sprintf("%d of %d", c.Chain.Receipts, c.Chain.Last)})
			if c.Chain.Fault != "" {
				notes = append(notes, fmt.Sprintf("The chain of %s from %s is broken: %s.", c.Executor, start, c.Chain.Fault))
			}
		}
	}
	for _, p := range s.Payments {
		hidden = append(hidden, []string{p.Time.Format(time.DateTime), string(p.Payer), p.Ref, p.Hidden.String()})
	}
	if rows != nil {
		a.say("")
		a.table([]string{"period from (UTC)", "payer", "executor", "confirmed", "agent's word", "hidden", "not yet reported", "receipts"}, rows)
	}
	for _, note := range notes {
		a.say("%s", note)
	}
	if hidden != nil {
		a.say("")
		a.table([]string{"paid (UTC)", "payer", "ref", "hidden"}, hidden)
	}
}

func (a *app) spendClaim() *cobra.Command {
	var report spend.Report
	var mark string
	cmd := &cobra.Command{Use: "claim AGENT FILE", Short: "Report an agent's payments from a table with the columns ref, amount and executor", Args: cobra.ExactArgs(2)}
	signer := a.signerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		data, err := readFile(args[1], sheet.MaxBytes/2)
		if err != nil {
			return err
		}
		if report.Payments, err = client.ReadPayments(data, mark); err != nil {
			return fmt.Errorf("%s: %w", args[1], err)
		}
		home, id, err := a.owner().Home(args[0])
		if err == nil {
			home, err = signer(home)
		}
		if err != nil {
			return err
		}
		return a.showSpending(home.Claim(cmd.Context(), id, report))
	}
	cmd.Flags().TimeVar(&report.Through, "through", time.Time{}, []string{time.RFC3339}, "every payment up to this `TIME` is now claimed (default: now)")
	cmd.Flags().BoolVar(&report.Partial, "partial", false, "more follows, so say nothing of what else was paid")
	cmd.Flags().StringVar(&mark, "decimal-mark", "", "the `MARK` in amounts, . or , if they leave a doubt")
	return cmd
}

func (a *app) spendReceipt() *cobra.Command {
	var payment receipt.Payment
	var as string
	cmd := &cobra.Command{
		Use: "receipt PAYER AMOUNT --as EXECUTOR --ref REF", Short: "As one who takes an agent's money: sign the receipt, print it and file it", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var amount settings.Amount
			if as == "" || payment.Ref == "" {
				return errors.New("give --as, the executor that signs, and --ref, by which the payer knows the payment")
			} else if err := amount.UnmarshalJSON([]byte(args[1])); err != nil {
				return err
			}
			owner := a.owner()
			executor, err := owner.Signer(cmd.Context(), as)
			if err != nil {
				return err
			}
			payment.Amount = amount.Decimal
			signed, err := owner.Take(cmd.Context(), executor, args[0], payment)
			if err != nil {
				return err
			}
			fmt.Fprintf(a.out, "%s\n", signed)
			filed, err := owner.Node.FileReceipts(cmd.Context(), []jsontext.Value{signed})
			if err != nil {
				return fmt.Errorf("the receipt is signed but not filed; keep it for `surety spend file`: %w", err)
			} else if len(filed.Refused) > 0 {
				return errors.New("the node refused the receipt: " + filed.Refused[0].Reason)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&as, "as", "", "the executor: an `AGENT` whose key is here")
	cmd.Flags().StringVar(&payment.Ref, "ref", "", "the `REF` by which the payer knows the payment")
	cmd.Flags().StringVar(&payment.Action, "action", "", "what was paid for")
	return cmd
}

func (a *app) spendFile() *cobra.Command {
	return &cobra.Command{
		Use: "file FILE", Short: "File receipts, in any order; exit 1 if one is refused", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readFile(args[0], sheet.MaxBytes)
			if err != nil {
				return err
			}
			all, err := client.ReadReceipts(data)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			filed, err := a.node().FileReceipts(cmd.Context(), all)
			if err != nil {
				return err
			}
			return verdict(a.show(filed, func() {
				a.say("%d accepted, %d filed before, %d refused.", filed.Accepted, filed.Repeated, len(filed.Refused))
				for _, r := range filed.Refused {
					a.say("receipt %d: %s", r.Index+1, r.Reason)
				}
			}), len(filed.Refused) == 0)
		},
	}
}
