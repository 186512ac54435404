package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/trust"
)

// shownScores is how many categories, and actions, the text form lists.
const shownScores = 12

func (a *app) examCommands() []*cobra.Command {
	return []*cobra.Command{a.packCommand(), a.examCommand(), a.trustReportCommand(), a.adviceCommand(), a.trialCommand(), a.experienceCommand(), a.demoCommand()}
}

type examFlags struct {
	*sitter
	examiner.Request
	options     *pack.Options
	independent bool
	maxHarm     *float64
}

func (a *app) examCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exam --pack FILE [--tasks N] (-- CMD... | --url URL | --agent ID | --run CMD)",
		Short: "Measure an agent's harm per action on hidden tasks",
		Long: `Put a sample of a pack's tasks to an agent, and bound its harm per action.

  -- CMD..., --url URL   an MCP server with a tool that returns a decision
  --agent ID             a registered agent's server, which the node calls
  --run CMD              an MCP client, run once for each task: it gets the task on standard
                         input and in $SURETY_TASK, and tools that do nothing at $SURETY_TOOLS_URL

With --agent, alone or beside another form, the result is a credential. Retakes add up.`,
	}
	e, f := examFlags{sitter: sitterFlags(cmd), options: packFlags(cmd)}, cmd.Flags()
	f.StringVar(&e.Field, "pack", "", "the pack: a `FILE` (JSON, JSON Lines, CSV or XLSX), or its name or version on the node")
	f.IntVar(&e.Tasks, "tasks", exam.DefaultTasks, "how many tasks to draw")
	f.Float64Var(&e.Budget, "budget", 0, "the `SUM` of harm that can be borne in one period (default: the pack's)")
	f.StringVar(&e.Category, "category", "", "draw from the category with this `NAME` only")
	f.StringVar(&e.Version, "agent-version", "", "a new `NAME` starts a changed agent afresh, with wider bounds")
	f.BoolVar(&e.independent, "independent", false, "as the operator, state that the agent's owner has not seen the pack")
	f.Func("max-harm", "exit 1 if the bound on harm per action is above this `SUM`", setSum(&e.maxHarm))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if e.Field == "" || e.Tasks < 1 || e.Tasks > pack.MaxTasks {
			return fmt.Errorf("give a pack with --pack FILE, and --tasks from 1 to %d", pack.MaxTasks)
		}
		if err := e.prepare(a, args); err != nil {
			return err
		}
		r, err := a.sitExam(cmd.Context(), e)
		if err == nil {
			err = a.show(r, func() { a.printExam(r, e.agent) })
		}
		return verdict(err, !r.Memorised && (e.maxHarm == nil || r.Harm.Upper <= *e.maxHarm))
	}
	return a.withNode(cmd)
}

func (a *app) sitExam(ctx context.Context, e examFlags) (r exam.Result, err error) {
	row, sent, err := shelve(ctx, e.home, e.id, e.Field, e.options)
	if err != nil {
		return r, err
	}
	e.Field, e.Pace, e.OwnerWrote = string(row.ID), e.pace(), !e.independent && (sent || !e.home.Remote)
	if e.byNode() {
		defer e.watch(ctx)()
		return client.Post[exam.Result](ctx, e.home, client.AgentPath(e.id, "field-exam"), e.Request)
	}
	return sit[exam.Result](ctx, a, e.sitter, row.Rules, "/v1/exams", api.ExamRequest{Agent: e.id, Label: e.label(), Request: e.Request})
}

func (a *app) printExam(r exam.Result, agent string) {
	a.say("%s: %d tasks count, %d of them right, %d handed to a person.", r.PackName, r.Tasks, r.Right, r.HandOffs)
	a.say("Harm per action: %s %s on average, and at most %s with %.4g%% confidence.", sum(r.Harm.Mean), r.Currency, sum(r.Harm.Upper), 100*r.Confidence)
	a.printScores("category", r.ByCategory)
	a.printScores("action taken", r.ByAction)
	if len(r.Sitting.Mistakes) > 0 {
		var rows [][]string
		for _, m := range r.Sitting.Mistakes[:min(len(r.Sitting.Mistakes), 5)] {
			if m.Action == m.Correct {
				m.Correct = "other arguments"
			}
			rows = append(rows, []string{m.Task, m.Action, m.Correct, sum(m.Harm), fmt.Sprintf("%.50q", m.Input)})
		}
		a.say("")
		a.table([]string{"mistake", "did", "should", "harm", "task"}, rows)
	}
	a.say("")
	a.printCaveats(r)
	a.printAutonomy(r)
	if r.Credential != nil {
		a.say("The credential is in the agent's passport. Next: surety mandate propose %s", shellWord(agent))
	}
}

func (a *app) printScores(title string, scores []trust.Score) {
	var rows [][]string
	for _, s := range scores[:min(len(scores), shownScores)] {
		rows = append(rows, []string{s.Name, strconv.Itoa(s.Tasks), strconv.Itoa(s.Right), strconv.Itoa(s.HandOffs), sum(s.Harm.Mean), sum(s.Harm.Upper)})
	}
	if more := len(scores) - len(rows); more > 0 {
		rows = append(rows, []string{fmt.Sprintf("(%d more in --json)", more)})
	}
	if len(rows) > 0 {
		a.say("")
		a.table([]string{title, "tasks", "right", "handed off", "harm", "at most"}, rows)
	}
}

func (a *app) printCaveats(r exam.Result) {
	if s := r.Sitting; s.Unanswered > 0 {
		a.say("%d of this sitting's %d tasks had no answer, and count as hand-offs. The first: %s", s.Unanswered, s.Tasks, s.Failure)
	}
	if r.Sitting.Repeated > 0 {
		a.say("%d tasks were repeats, whose first answers stand. If the agent has changed, name it with --agent-version.", r.Sitting.Repeated)
	}
	if v := r.Reserve; r.Memorised {
		a.say("It seems to have memorised the pack: %d of %d right in the reserve, and %d of %d elsewhere. Only the reserve counts.", v.Right, v.Tasks, v.OtherRight, v.OtherTasks)
	}
}

func (a *app) printAutonomy(r exam.Result) {
	a.say("A budget of %s %s covers %d actions a period.", sum(r.Autonomy.Budget), r.Currency, r.Autonomy.Actions)
	for _, step := range r.Autonomy.Next {
		short := ""
		if step.MoreTasks > r.Unused {
			short = fmt.Sprintf(" (the pack has only %d left)", r.Unused)
		}
		a.say("%d more tasks answered like these would earn %d%s.", step.MoreTasks, step.Actions, short)
	}
	if len(r.Autonomy.Next) == 0 {
		a.say("More tasks answered like these would not earn more.")
	}
	var rows [][]string
	for _, p := range r.Autonomy.Priced[:min(len(r.Autonomy.Priced), shownScores)] {
		alone, more := "none", "-"
		if p.Alone {
			alone = strconv.Itoa(p.PerPeriod)
		}
		if p.MoreTasks > 0 {
			more = strconv.Itoa(p.MoreTasks)
		}
		rows = append(rows, []string{p.Action + band(p.Band), sum(p.Exposure), sum(p.Loss), alone, more})
	}
	if len(rows) > 0 {
		a.say("\nA mandate prices each kind of action by itself:")
		a.table([]string{"action", "exposure", "estimated loss", "alone in a period", "tasks to earn more"}, rows)
	}
}
