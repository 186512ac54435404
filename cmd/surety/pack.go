package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
)

func (a *app) packCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pack", Short: "Make task packs, and keep them on the node"}
	cmd.AddCommand(a.packInit(), a.packShow(), a.withNode(a.packAdd()), a.withNode(a.packList()), a.withNode(a.packRemove()))
	return cmd
}

// packFlags adds the flags that say how to read a pack's file.
func packFlags(cmd *cobra.Command) *pack.Options {
	o, f := &pack.Options{Harm: map[string]float64{}, Labels: map[string]string{}}, cmd.Flags()
	f.StringArrayVar(&o.Input, "input", nil, "`COLUMN` with the task's text; repeatable")
	f.StringVar(&o.Correct, "correct", "", "`COLUMN` with the correct action, such as a past resolution")
	f.StringVar(&o.Category, "category-column", "", "`COLUMN` with the category")
	f.StringVar(&o.Amount, "amount", "", "`COLUMN` with the money at stake")
	f.StringVar(&o.ID, "id", "", "`COLUMN` with the task's id")
	f.StringVar(&o.DecimalMark, "decimal-mark", "", "`MARK` in numbers that could be read two ways: . or ,")
	f.StringVar(&o.Name, "pack-name", "", "the pack's `NAME` (default: the file's)")
	f.StringVar(&o.Currency, "currency", "", "`CODE` of the currency of all sums")
	f.StringVar(&o.HumanAction, "human-action", "", "the `ACTION` that hands a task to a person")
	f.StringVar(&o.Tool, "tool", "", "`NAME` of the agent's tool that decides (default decide)")
	f.StringVar(&o.Arg, "arg", "", "`NAME` of that tool's argument for the task (default task)")
	f.StringSliceVar(&o.Pays, "pays", nil, "`ACTIONS` that also lose the task's amount when wrong")
	f.BoolVar(&o.SkipBad, "skip-bad", false, "leave out the rows that cannot be used, and name them")
	f.Func("wrong-harm", "the `COST` of a wrong action", setSum(&o.WrongHarm))
	f.Func("human-cost", "the `COST` of handing a task to a person", setSum(&o.HumanCost))
	f.Func("harm", "`ACTION=COST` of one action when it is wrong; repeatable", func(pair string) error {
		action, text, _ := strings.Cut(pair, "=")
		cost, err := parseSum(text)
		o.Harm[action] = cost
		return err
	})
	f.Func("label", "`RESOLUTION=ACTION`: read a past resolution as an action, or with none leave it out; repeatable", func(pair string) error {
		at := strings.LastIndex(pair, "=")
		if at < 0 {
			return errors.New("want RESOLUTION=ACTION")
		}
		o.Labels[pair[:at]] = strings.TrimSpace(pair[at+1:])
		return nil
	})
	return o
}

func parseSum(text string) (float64, error) {
	sum, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(sum >= 0 && sum <= pack.MaxCost) {
		return 0, fmt.Errorf("want a number such as 20 or 1500.50, from 0 to %g", float64(pack.MaxCost))
	}
	return sum, nil
}

func setSum(to **float64) func(string) error {
	return func(text string) error {
		sum, err := parseSum(text)
		*to = &sum
		return err
	}
}

func readPackFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > pack.MaxBytes {
		return nil, fmt.Errorf("%s: a pack has at most %d MiB", path, pack.MaxBytes>>20)
	}
	return io.ReadAll(io.LimitReader(file, pack.MaxBytes+1))
}

func readPack(path string, o *pack.Options) (*pack.Pack, error) {
	data, err := readPackFile(path)
	if err != nil {
		return nil, err
	}
	d, err := pack.ReadDraft(data, path, *o)
	return finishPack(path, d, o, err)
}

// finishPack prices and checks a draft, unless reading it failed, and tells what was assumed.
func finishPack(path string, d *pack.Draft, o *pack.Options, err error) (p *pack.Pack, _ error) {
	if err == nil {
		err = d.Price(*o)
	}
	if err == nil {
		p, err = d.Pack()
	}
	if faults, bad := errors.AsType[pack.Faults](err); bad {
		return nil, fmt.Errorf("%s has %d bad %ss; fix them, or leave them out with --skip-bad:\n%w", path, len(faults), faults[0].Unit, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(d.Faults) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("left out %d:\n%v", len(d.Faults), d.Faults))
	}
	for _, note := range d.Notes {
		fmt.Fprintln(os.Stderr, plain(filepath.Base(path)+": "+note))
	}
	return p, nil
}

func (a *app) packShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show FILE", Short: "Check a pack's file and describe it", Args: cobra.ExactArgs(1)}
	o := packFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		p, err := readPack(args[0], o)
		if err != nil {
			return err
		}
		summary := p.Summary()
		return a.show(summary, func() { a.printPack(summary) })
	}
	return cmd
}

func (a *app) printPack(s pack.Summary) {
	a.say("%s: %d tasks, %d of them in reserve, in %d categories.\nversion  %s", s.Name, s.Tasks, s.Reserve, len(s.Categories), s.Version)
	var actions []string
	for _, action := range s.Actions[:min(len(s.Actions), 12)] {
		cost, own := s.Harm[action]
		if !own {
			cost = s.WrongHarm
		}
		switch _, pays := s.Pays[action]; {
		case action == s.HumanAction:
			action += " (a person)"
		case pays:
			action += fmt.Sprintf(" (%s and the amount)", sum(cost))
		case own:
			action += fmt.Sprintf(" (%s)", sum(cost))
		}
		actions = append(actions, action)
	}
	if more := len(s.Actions) - len(actions); more > 0 {
		actions = append(actions, fmt.Sprintf("and %d more", more))
	}
	a.say("actions  %s\ncosts    %s: a wrong action %s, at worst %s; a person %s; budget %s",
		strings.Join(actions, ", "), s.Currency, sum(s.WrongHarm), sum(s.MaxLoss), sum(s.HumanCost), sum(s.Budget))
}

// sum spells money with at most two decimals, or three figures if it is smaller.
func sum(value float64) string {
	if value != 0 && value > -1 && value < 1 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 2, 64), ".00")
}

func (a *app) packAdd() *cobra.Command {
	cmd := &cobra.Command{Use: "add FILE", Short: "Put a pack on the node, for its agents' exams and trials", Args: cobra.ExactArgs(1)}
	o, private := packFlags(cmd), cmd.Flags().Bool("private", false, "offer it to no agent's owner")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := readPack(args[0], o)
		if err != nil {
			return err
		}
		added, err := a.node().AddPack(cmd.Context(), p, "", !*private)
		if err != nil {
			return err
		}
		return a.show(added, func() { a.printPack(added.Summary) })
	}
	return cmd
}

func (a *app) packList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the node's packs", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var all api.FieldPage
			for node, after := a.node(), ""; ; {
				page, err := client.Get[api.FieldPage](cmd.Context(), node, "/v1/fields?after="+after)
				if err != nil {
					return err
				}
				if all.Fields, after = append(all.Fields, page.Fields...), url.QueryEscape(string(page.Next)); after == "" {
					break
				}
			}
			return a.show(all, func() {
				var rows [][]string
				for _, p := range all.Fields {
					rows = append(rows, []string{p.Name, strconv.Itoa(p.Tasks), string(p.Author), strconv.FormatBool(p.Listed), string(p.Version)})
				}
				a.table([]string{"name", "tasks", "author", "on offer", "version"}, rows)
			})
		},
	}
}

func (a *app) packRemove() *cobra.Command {
	return &cobra.Command{
		Use: "remove PACK", Short: "Take a pack off the node, by name or version", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			removed, err := client.Call[pack.Shelved](cmd.Context(), a.node(), http.MethodDelete, "/v1/fields/"+url.PathEscape(args[0]), nil)
			if err != nil {
				return err
			}
			return a.show(removed, func() { a.say("Removed %s (%s).", removed.Name, removed.Version) })
		},
	}
}

// shelve returns the node's pack that ref stands for: a file, which it sends, or a name or version.
func shelve(ctx context.Context, node *client.Client, agent, ref string, o *pack.Options) (row pack.Shelved, sent bool, err error) {
	if _, missing := os.Stat(ref); missing != nil {
		row, err = client.Get[pack.Shelved](ctx, node, "/v1/fields/"+url.PathEscape(ref))
		if client.Is(err, http.StatusNotFound) || client.Is(err, http.StatusUnprocessableEntity) {
			err = fmt.Errorf("%q is neither a file nor a pack on the node", ref)
		}
		return row, false, err
	}
	p, err := readPack(ref, o)
	if err != nil {
		return row, false, err
	}
	added, err := node.AddPack(ctx, p, agent, false)
	return added.Shelved, true, err
}
