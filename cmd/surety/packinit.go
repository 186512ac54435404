package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/pack"
)

// askedActions is the most actions whose costs are asked one by one.
const askedActions = 10

func (a *app) packInit() *cobra.Command {
	var out, tools string
	var yes, force bool
	cmd := &cobra.Command{
		Use: "init EXPORT", Short: "Turn an export of past tickets into a pack", Args: cobra.ExactArgs(1),
		Long: `Turn an export of past tickets (CSV or XLSX) into a pack. Columns are found by their
usual names, and each ticket's resolution becomes its correct action. What no flag
gives is asked on standard input.`,
	}
	o, f := packFlags(cmd), cmd.Flags()
	f.Func("budget", "the `SUM` of harm that can be borne in one period", setSum(&o.Budget))
	f.StringVarP(&out, "out", "o", "", "`FILE` to write, .json or .jsonl (default: NAME.pack.json)")
	f.StringVar(&tools, "tools", "", "a saved tools/list `FILE` with the tools to offer an agent that is a client")
	f.BoolVarP(&yes, "yes", "y", false, "ask nothing, and take the defaults")
	f.BoolVar(&force, "force", false, "replace the file if it is there")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		out = cmp.Or(out, cmp.Or(o.Name, strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0])))+".pack.json")
		if _, err := os.Stat(out); err == nil && !force {
			return fmt.Errorf("%s is there already: give another --out, or --force", out)
		}
		q := &interview{answers: bufio.NewScanner(os.Stdin), over: yes}
		d, err := q.draft(args[0], o)
		if err == nil && tools != "" {
			d.Tools, err = readToolList(tools)
		}
		if err == nil && (len(d.Faults) == 0 || o.SkipBad) {
			q.costs(d, o)
		}
		p, err := finishPack(args[0], d, o, err)
		if err != nil {
			return err
		}
		return a.savePack(p, out)
	}
	return cmd
}

func (a *app) savePack(p *pack.Pack, path string) error {
	format := p.JSON
	if strings.EqualFold(filepath.Ext(path), ".jsonl") {
		format = p.Bytes
	}
	if err := os.WriteFile(path, format(), 0o600); err != nil {
		return err
	}
	saved := struct {
		File         string `json:"file"`
		pack.Summary `json:",inline"`
	}{path, p.Summary()}
	return a.show(saved, func() {
		a.printPack(saved.Summary)
		a.say("\nWrote %s. Keep it from the agent, and run: surety exam --pack %s", path, shellWord(path))
	})
}

func readToolList(path string) ([]jsontext.Value, error) {
	var list struct {
		Tools  []jsontext.Value `json:"tools"`
		Result struct {
			Tools []jsontext.Value `json:"tools"`
		} `json:"result"`
	}
	data, err := readFile(path, pack.MaxBytes)
	if err == nil && (json.Unmarshal(data, &list) != nil || len(list.Tools)+len(list.Result.Tools) == 0) {
		err = fmt.Errorf("%s is not a saved tools/list result", path)
	}
	return append(list.Tools, list.Result.Tools...), err
}

// interview asks on the terminal until its input ends.
type interview struct {
	answers *bufio.Scanner
	over    bool
}

// ask returns the answer, or for none the suggestion.
func (q *interview) ask(question, suggestion string) string {
	if q.over {
		return suggestion
	}
	if suggestion != "" {
		question += " [" + suggestion + "]"
	}
	fmt.Fprint(os.Stderr, plain(question), ": ")
	if q.over = !q.answers.Scan(); q.over {
		_, _ = io.WriteString(os.Stderr, "\n")
	}
	return cmp.Or(strings.TrimSpace(q.answers.Text()), suggestion)
}

// askSum returns nil if it is not told, and leaves the default to the pack.
func (q *interview) askSum(question, suggestion string) *float64 {
	for {
		text := q.ask(question, suggestion)
		if q.over {
			return nil
		}
		sum, err := parseSum(text)
		if err == nil {
			return &sum
		}
		fmt.Fprintln(os.Stderr, err)
	}
}

func (q *interview) draft(path string, o *pack.Options) (*pack.Draft, error) {
	data, err := readPackFile(path)
	for err == nil {
		var d *pack.Draft
		d, err = pack.ReadDraft(data, path, *o)
		unknown, ok := errors.AsType[*pack.ColumnError](err)
		if !ok {
			return d, err
		}
		switch name := q.ask(fmt.Sprintf("The columns are: %s.\nWhich holds %s", strings.Join(unknown.Header, ", "), unknown.Holds()), ""); {
		case name == "":
		case unknown.Role == "input":
			o.Input, err = []string{name}, nil
		default:
			o.Correct, err = name, nil
		}
	}
	return nil, err
}

func (q *interview) costs(d *pack.Draft, o *pack.Options) {
	if q.over || len(d.Actions) > pack.MaxActions {
		return
	}
	fmt.Fprintln(os.Stderr, plain(fmt.Sprintf("%d tasks, with %d actions: %.300s", len(d.Tasks), len(d.Actions), strings.Join(d.Actions, ", "))))
	if o.Currency == "" && d.Currency == "" {
		o.Currency = q.ask("Currency", "USD")
	}
	var usual [3]string
	if budget, wrong, human, ok := pack.DefaultCosts(strings.ToUpper(cmp.Or(o.Currency, d.Currency))); ok {
		usual = [3]string{sum(wrong), sum(human), sum(budget)}
	}
	given, oneByOne := d.Given(), o.WrongHarm == nil && len(o.Harm)+len(d.Harm) == 0 && len(d.Actions) <= askedActions
	if o.WrongHarm = cmp.Or(o.WrongHarm, given.WrongHarm); o.WrongHarm == nil {
		o.WrongHarm = q.askSum("What does a wrong action usually cost", usual[0])
	}
	if o.HumanCost = cmp.Or(o.HumanCost, given.HumanCost); o.HumanCost == nil {
		o.HumanCost = q.askSum("What does it cost to hand a task to a person", usual[1])
	}
	if o.Budget = cmp.Or(o.Budget, given.Budget); o.Budget == nil {
		o.Budget = q.askSum("How much harm can you bear in one period", usual[2])
	}
	if oneByOne && o.WrongHarm != nil {
		q.actions(d, o)
	}
}

func (q *interview) actions(d *pack.Draft, o *pack.Options) {
	if o.HumanAction == "" && d.HumanAction == "" {
		o.HumanAction = q.ask("Which action hands a task to a person, if any", "")
	}
	for _, action := range d.Actions {
		if strings.EqualFold(action, cmp.Or(o.HumanAction, d.HumanAction)) {
			continue
		}
		question := fmt.Sprintf("What does a wrong %q cost", action)
		if _, pays := d.Pays[action]; pays && o.Pays == nil || slices.Contains(o.Pays, action) {
			question += ", on top of the ticket's amount"
		}
		if cost := q.askSum(question, sum(*o.WrongHarm)); cost != nil && *cost != *o.WrongHarm {
			o.Harm[action] = *cost
		}
	}
}
