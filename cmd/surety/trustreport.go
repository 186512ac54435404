package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/testnet/report"
	"github.com/surety-network/surety/testnet/shop"
)

func (a *app) trustReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust-report [--pack FILE] [-- CMD... | --url URL | --run CMD]",
		Short: "Examine the demo agent, or yours, and write its credentials and a report",
		Long: `Examine an agent at a throwaway node, and write its credentials and one HTML page on
which three verifiers judge them. With no agent named it is the demo agent, on the
simulated shop, and needs no keys and no network.`,
	}
	var cfg report.Config
	s, options, m, f := sitterFlags(cmd), packFlags(cmd), newModelFlags(cmd), cmd.Flags()
	_ = f.MarkHidden("agent") // sitterFlags has added it
	file, out := f.String("pack", "", "the pack's `FILE` (default: the shop's tickets)"), f.StringP("out", "o", "trust-report", "`FOLDER` to write to")
	f.IntVar(&cfg.Tasks, "tasks", 1000, "the most tasks to ask")
	f.DurationVar(&cfg.Time, "time", 45*time.Second, "stop asking after this long")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.target.Command = args; s.agent != "" || cfg.Tasks < 1 || cfg.Tasks > pack.MaxTasks || cfg.Time <= 0 {
			return fmt.Errorf("name your agent with --, --url or --run; --tasks is from 1 to %d, and --time above 0", pack.MaxTasks)
		}
		var rules *pack.Rules
		if cfg.OwnerWrote = *file != ""; !cfg.OwnerWrote {
			cfg.Pack = shop.New(m.seed).Pack(cfg.Tasks)
		} else if cfg.Pack, err = readPack(*file, options); err != nil {
			return err
		} else if rules = &cfg.Pack.Rules; s.byNode() && m.url == "" && rules.Name != "shop" {
			return errors.New("the stand-in model knows only the shop: name your agent, or a model with --model-url")
		}
		if cfg.Name = "demo agent"; s.byNode() {
			cfg.Model, err = m.model(rules)
		} else if err = s.prepare(a, args); err == nil {
			var end func()
			if cfg.Agent, end, err = s.reach(cmd.Context(), a, exam.PaperOf(cfg.Pack)); err == nil {
				cfg.Name = "your agent"
				defer end()
			}
		}
		if err != nil {
			return err
		}
		progress := newMeter()
		cfg.Pace = exam.Pace{Concurrency: s.concurrency, Timeout: s.timeout, Answered: func() { progress.add(1, min(cfg.Tasks, len(cfg.Pack.Tasks))) }}
		r, err := report.Make(cmd.Context(), cfg)
		if progress.clear(); err != nil {
			return err
		}
		return a.saveReport(r, *out)
	}
	return cmd
}

func (a *app) saveReport(r *report.Report, dir string) error {
	files, err := r.Write(dir)
	if err != nil {
		return err
	}
	return a.show(struct {
		*report.Report `json:",inline"`
		Files          []string `json:"files"`
	}{r, files}, func() {
		e := r.Exam
		a.say("The %s got %d of %d tasks right. Harm per action: %s %s on average, and at most %s.\n",
			strings.TrimPrefix(r.Agent, "your "), e.Right, e.Tasks, sum(e.Harm.Mean), e.Currency, sum(e.Harm.Upper))
		var rows [][]string
		for _, v := range r.Verifiers {
			verdict := map[bool]string{true: "accepted", false: "refused"}[v.Verdict.Accepted]
			rows = append(rows, []string{v.Name, sum(v.Budget), verdict, strconv.Itoa(v.Actions), strings.Join(v.Verdict.Unmet, "\n")})
		}
		a.table([]string{"verifier", "budget", "verdict", "actions", "why not"}, rows)
		a.say("\nOpen %s. The passport, credentials and policies are beside it.", files[0])
	})
}
