package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/jobs"
	"github.com/surety-network/surety/trust/job"
	"github.com/surety-network/surety/trust/settings"
)

func (a *app) moneyCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use: "job", Short: "Watch a bulk job, and pause it when it stops paying",
		Example: `  surety job start finder --rows 103000 --tool find_phone --success-path phone --price 0.02 --budget 500
  surety job show JOB
  surety job continue JOB --min-rate 1% --max-spend 200`,
	}
	cmd.AddCommand(a.jobStart(), a.jobAudit(), a.jobList(), a.jobReport(), a.jobSample(), a.jobCheck(), a.jobContinue(),
		a.jobAction("show", "Show a job and its forecast; exit 1 if it is paused or inflated", "", nil),
		a.jobAction("stop", "End a job, and keep its tool closed to the agent", "/decision", jobs.Decision{Action: jobs.Stop}),
		a.jobAction("release", "End a job, and open its tool again", "/decision", jobs.Decision{Action: jobs.Release}))
	return []*cobra.Command{a.withNode(cmd), a.withNode(a.spendCommand())}
}

// signerFlag adds --as, and returns what makes a node's requests those of that agent.
func (a *app) signerFlag(cmd *cobra.Command) func(*client.Client) (*client.Client, error) {
	as := cmd.Flags().String("as", "", "sign as this `AGENT`, in place of a token")
	return func(node *client.Client) (*client.Client, error) {
		if *as == "" {
			return node, nil
		} else if !node.Remote {
			return nil, errors.New("--as needs --node URL: through the data folder every caller is the operator")
		}
		agent, err := a.owner().Signer(cmd.Context(), *as)
		if err != nil {
			return nil, err
		}
		return node.As(agent), nil
	}
}

func setShare(to **float64) func(string) error {
	return func(text string) error {
		digits, percent := strings.CutSuffix(text, "%")
		share, err := strconv.ParseFloat(digits, 64)
		if percent {
			share /= 100
		}
		if *to = &share; err != nil || !(share >= 0 && share < 1) {
			return errors.New("want a share such as 0.05 or 5%")
		}
		return nil
	}
}

func setAmount(to **settings.Amount) func(string) error {
	return func(text string) error {
		*to = &settings.Amount{}
		return (*to).UnmarshalJSON([]byte(text))
	}
}

func (a *app) jobOrder(cmd *cobra.Command, terms *job.Terms) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if terms.Verification == "" && terms.Tool != "" && terms.Checker == "" {
			terms.Verification = job.ByGateway
		}
		started, err := askHome[jobs.Started](cmd.Context(), a, args[0], "jobs", terms)
		if err != nil {
			return err
		}
		return a.show(started, func() {
			if a.sayJob(started.Status); started.Terms.Verification == job.ByAgent {
				a.say("The agent reports with its own signature, or with this token, which is shown once:\n  %s", started.AgentToken)
			}
		})
	}
	cmd.Flags().IntVar(&terms.Rows, "rows", 0, "how many rows there are")
	_ = cmd.MarkFlagRequired("rows") // it fails only for a flag that is not there
	cmd.Flags().StringVar(&terms.Checker, "checker", "", "the `AGENT` that re-does a random sample (default: you)")
	cmd.Flags().StringVar(&terms.Success.Description, "success", "", "what counts as a success, in `WORDS` for the checker")
	return cmd
}

func (a *app) jobStart() *cobra.Command {
	var t job.Terms
	cmd := a.jobOrder(&cobra.Command{Use: "start AGENT --rows N", Short: "Start a job"}, &t)
	f := cmd.Flags()
	f.Func("floor", "the success `RATE` below which the job pauses (default 5%)", setShare(&t.Floor))
	f.Func("price", "the `AMOUNT` that a row or a success costs", func(text string) error { return t.Price.Amount.UnmarshalJSON([]byte(text)) })
	f.StringVar(&t.Price.Per, "per", "row", "what the price is for: row or found")
	f.StringVar(&t.Price.Currency, "currency", "", "that of the price and the budget")
	f.Func("budget", "the `AMOUNT` at which the job pauses", setAmount(&t.Budget))
	f.StringVar(&t.Tool, "tool", "", "the tool that does the rows")
	f.StringVar(&t.Target, "target", "", "the `SERVER` that has the tool (default: any)")
	f.StringVar((*string)(&t.Verification), "verification", "", "`WHO` says how rows went: gateway or agent (default: gateway with --tool and no --checker)")
	f.StringVar(&t.Success.Path, "success-path", "", "the dotted `PATH` in the tool's result that shows a success")
	f.Func("success-equals", "the `VALUE` that it must have (default: any that is not empty)", func(text string) (err error) {
		if t.Success.Equals = jsontext.Value(text); !t.Success.Equals.IsValid() {
			t.Success.Equals, err = json.Marshal(text)
		}
		return err
	})
	f.IntVar(&t.Batch, "max-batch", 100, "the most rows between two of the agent's reports")
	f.IntVar(&t.Calls, "calls-per-row", 1, "the calls of the tool that a row which the agent reports may take")
	return cmd
}

func (a *app) jobAudit() *cobra.Command {
	t := job.Terms{Verification: job.ByAudit}
	cmd := a.jobOrder(&cobra.Command{Use: "audit AGENT --rows N", Short: "Estimate how much of a knowledge base is out of date"}, &t)
	cmd.Flags().IntVar(&t.Sample, "sample", 200, "how many rows to draw")
	return cmd
}

// jobAction returns a command that posts body to a job's route or, with none, reads the job.
func (a *app) jobAction(name, short, route string, body any) *cobra.Command {
	cmd := &cobra.Command{Use: name + " JOB", Short: short, Args: cobra.ExactArgs(1)}
	signer, method := a.signerFlag(cmd), http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		node, err := signer(a.node())
		if err != nil {
			return err
		}
		s, err := client.Call[jobs.Status](cmd.Context(), node, method, "/v1/jobs/"+url.PathEscape(args[0])+route, body)
		if err != nil {
			return err
		}
		return verdict(a.show(s, func() { a.sayJob(s) }), route == "/decision" || s.State != job.Paused && !s.Inflated)
	}
	return cmd
}

func (a *app) jobReport() *cobra.Command {
	var p job.Progress
	cmd := a.jobAction("report", "Report a run of rows; exit 1 if the job is then paused", "/progress", &p)
	cmd.Flags().IntVar(&p.From, "from", 0, "the first row, counting from 1")
	cmd.Flags().IntVar(&p.To, "to", 0, "the last row")
	cmd.Flags().IntSliceVar(&p.Found, "found", nil, "the `ROWS` among them that succeeded")
	return cmd
}

func (a *app) jobCheck() *cobra.Command {
	var c jobs.Checks
	cmd := a.jobAction("check", "Say what the checker found on rows of the sample", "/verify", &c)
	cmd.Flags().IntSliceVar(&c.Confirmed, "confirmed", nil, "the `ROWS` that succeeded, or are current")
	cmd.Flags().IntSliceVar(&c.Failed, "failed", nil, "the `ROWS` that did not, or are out of date")
	return cmd
}

func (a *app) jobContinue() *cobra.Command {
	d := jobs.Decision{Action: jobs.Continue}
	cmd := a.jobAction("continue", "Let a job go on, within bounds", "/decision", &d)
	cmd.Flags().Func("min-rate", "the new floor, a `RATE`", setShare(&d.MinRate))
	cmd.Flags().Func("max-spend", "the new budget, an `AMOUNT` that includes what has been spent", setAmount(&d.MaxSpend))
	return cmd
}

func (a *app) jobSample() *cobra.Command {
	cmd := &cobra.Command{Use: "sample JOB", Short: "Print the rows that wait for the checker, one a line", Args: cobra.ExactArgs(1)}
	signer := a.signerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		node, err := signer(a.node())
		if err != nil {
			return err
		}
		sample, err := client.Get[jobs.Sample](cmd.Context(), node, "/v1/jobs/"+url.PathEscape(args[0])+"/sample")
		if err != nil {
			return err
		}
		return a.show(sample, func() {
			for _, row := range sample.Rows {
				a.say("%d", row)
			}
		})
	}
	return cmd
}

func (a *app) jobList() *cobra.Command {
	var after string
	cmd := &cobra.Command{
		Use: "list [AGENT]", Short: "List jobs, newest first", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var page jobs.Page
			if query := (url.Values{"after": {after}}); len(args) == 0 {
				page, err = client.Get[jobs.Page](cmd.Context(), a.node(), "/v1/jobs?"+query.Encode())
			} else {
				page, err = askAbout[jobs.Page](cmd.Context(), a, args[0], "jobs?"+query.Encode())
			}
			if err != nil {
				return err
			}
			return a.show(page, func() {
				var rows [][]string
				for _, s := range page.Jobs {
					rows = append(rows, []string{s.ID, s.Name, s.Created.Format(time.DateTime), string(s.State),
						fmt.Sprintf("%d of %d", s.Rows, s.Terms.Rows), strconv.Itoa(s.Found), s.Spent.String()})
				}
				if a.table([]string{"job", "agent", "started (UTC)", "state", "rows", "found", "spent"}, rows); page.Next != "" {
					a.say("For older ones, add --after %s", page.Next)
				}
			})
		},
	}
	cmd.Flags().StringVar(&after, "after", "", "where the page before ended")
	return cmd
}

func between(r job.Range, scale float64, format string) string {
	return fmt.Sprintf(format+" ("+format+" to "+format+")", scale*r.Expected, scale*r.Low, scale*r.High)
}

func (a *app) sayJob(s jobs.Status) {
	t := s.Terms
	if t.Verification == job.ByAudit {
		a.say("Audit %s of %s is %s: %d checks, and %d rows wait (`surety job sample %[1]s`).", s.ID, s.Name, s.State, s.Audit.Checked, s.Audit.Waiting)
		if s.Audit.Checked > 0 {
			a.say("Out of date: %s of %d rows.", between(s.Audit.WrongShare, 100, "%.1f%%"), t.Rows)
		}
		return
	}
	basis := map[string]string{"gateway": "seen by the gateway", "checked": "claimed, and checked by sample", "claimed": "the agent's word"}[s.Basis]
	a.say("Job %s of %s is %s: %d of %d rows, %d found (%s). The floor is %.3g%%.", s.ID, s.Name, s.State, s.Rows, t.Rows, s.Found, basis, 100**t.Floor)
	if t.Budget != nil {
		a.say("Spent %s of %s.", s.Spent, strings.TrimSpace(t.Budget.String()+" "+t.Price.Currency))
	}
	if f := s.Forecast; f != nil && s.State != job.Done {
		a.say("If it runs to the end, with 95%% ranges:\n  rate       %s\n  successes  %s", between(f.Rate, 100, "%.1f%%"), between(f.Successes, 1, "%.0f"))
		if f.Spend.High > 0 {
			a.say("  money      %s %s", between(f.Spend, 1, "%.2f"), t.Price.Currency)
		}
		if f.Hours != nil {
			a.say("  hours left %s", between(*f.Hours, 1, "%.2f"))
		}
	}
	if c := cmp.Or(s.Audit, &job.Findings{}); c.Checked > 0 {
		a.say("The checker confirmed %d of %d claimed successes; %d rows wait for it.", c.Checked-c.Wrong, c.Checked, c.Waiting)
	} else if c.Waiting > 0 {
		a.say("%d rows wait for the checker: `surety job sample %s`.", c.Waiting, s.ID)
	}
	if s.Inflated {
		a.say("The agent's claims are INFLATED.")
	}
	switch {
	case s.Pause != nil:
		a.say("PAUSED at row %d: %s.\nThe owner decides: `surety job continue %s --min-rate RATE --max-spend AMOUNT`, or `surety job stop %[3]s`.", s.Pause.Row, s.Pause.Reason, s.ID)
	case s.Closed:
		a.say("The gateway refuses the agent %s until a new job takes it over, or `surety job release %s`.", t.Tool, s.ID)
	case s.State == job.Running && t.Verification == job.ByAgent:
		a.say("The next batch is rows %d to %d.", s.Rows+1, s.Rows+s.NextBatch)
	}
}
