package pack

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/surety-network/surety/exchange/sheet"
)

// Draft is a pack as a file gives it, before it is checked.
type Draft struct {
	Rules
	Tasks []Task
	// Faults are the rows that cannot be used. Pack adds to them, and fails on any unless SkipBad is set.
	Faults  Faults
	SkipBad bool
	// Notes say what was assumed or passed over.
	Notes []string

	given   Costs
	unit    string // what the file calls the place of a task
	numbers []int  // of each task's place
}

// Costs are the sums that a pack may leave to its currency's defaults.
type Costs struct {
	Budget    *float64 `json:"budget"`
	HumanCost *float64 `json:"human_cost"`
	WrongHarm *float64 `json:"wrong_harm"`
}

// Fault is what is wrong with one row, line or task of a file.
type Fault struct {
	Unit   string `json:"unit"`
	Number int    `json:"number"`
	Reason string `json:"reason"`
}

// Faults is the error of a file with bad rows.
type Faults []Fault

func (faults Faults) Error() string {
	var lines []string
	for _, f := range faults[:min(len(faults), maxFaults)] {
		lines = append(lines, fmt.Sprintf("%s %d: %s", f.Unit, f.Number, f.Reason))
	}
	if more := len(faults) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

func (d *Draft) fault(task int, err error) Fault {
	if task < len(d.numbers) {
		return Fault{d.unit, d.numbers[task], err.Error()}
	}
	return Fault{"task", task + 1, err.Error()}
}

// add takes a task from a place in the file, or else its fault.
func (d *Draft) add(number int, t Task, err error) {
	if err != nil {
		d.Faults = append(d.Faults, Fault{d.unit, number, err.Error()})
	} else {
		d.Tasks, d.numbers = append(d.Tasks, t), append(d.numbers, number)
	}
}

// Options say what a file does not, and override what it does.
type Options struct {
	Columns
	Costs
	Name, Currency, HumanAction, Tool, Arg string

	Harm map[string]float64
	Pays []string
	// Labels turns past resolutions into actions. One that becomes "" is left out.
	Labels  map[string]string
	SkipBad bool
}

// Read returns the pack in a file of any format, and notes on what it assumed.
func Read(data []byte, filename string, o Options) (*Pack, []string, error) {
	d, err := ReadDraft(data, filename, o)
	if err != nil {
		return nil, nil, err
	}
	if err := d.Price(o); err != nil {
		return nil, nil, err
	}
	p, err := d.Pack()
	return p, d.Notes, err
}

// ReadDraft reads JSON, JSON Lines, CSV or XLSX, and leaves the costs to Price.
func ReadDraft(data []byte, filename string, o Options) (d *Draft, err error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("a pack has at most %d MiB", MaxBytes>>20)
	}
	extension := filepath.Ext(filename)
	if kind := strings.ToLower(extension); strings.HasSuffix(strings.TrimSuffix(kind, "l"), "json") || kind != ".csv" && opensJSON(data) {
		d, err = readJSON(data)
	} else {
		d, err = readTable(data, o.Columns)
	}
	if err != nil {
		return nil, err
	}
	d.Name = cmp.Or(o.Name, d.Name, strings.TrimSuffix(filepath.Base(cmp.Or(filename, "pack")), extension))
	d.Tool, d.Arg, d.SkipBad = cmp.Or(o.Tool, d.Tool), cmp.Or(o.Arg, d.Arg), o.SkipBad
	d.relabel(o.Labels)
	if len(d.Actions) == 0 {
		d.inferActions()
	}
	if len(d.Tasks) == 0 && len(d.Faults) > 0 {
		return nil, d.Faults
	} else if len(d.Tasks) == 0 {
		return nil, errNoTasks
	}
	return d, nil
}

func opensJSON(data []byte) bool {
	start := bytes.TrimLeft(data, "\ufeff \t\r\n")
	return len(start) > 0 && (start[0] == '{' || start[0] == '[')
}

func (d *Draft) relabel(labels map[string]string) {
	if len(labels) == 0 {
		return
	}
	folded := map[string]string{}
	for label, action := range labels {
		folded[fold(label)] = action
	}
	tasks, numbers := d.Tasks, d.numbers
	d.Tasks, d.numbers, d.Actions = nil, nil, nil
	for i, t := range tasks {
		action, mapped := folded[fold(t.Correct)]
		if t.Correct = cmp.Or(action, t.Correct); !mapped || action != "" {
			d.add(numbers[i], t, nil)
		}
	}
	if left := len(tasks) - len(d.Tasks); left > 0 {
		d.note("left out %d tasks by their label", left)
	}
}

// inferActions takes the actions from the tasks, and from their names which is a person's and which pay.
func (d *Draft) inferActions() {
	found, amounts := map[string]bool{}, false
	for _, t := range d.Tasks {
		found[fold(t.Correct)], amounts = true, amounts || t.Amount > 0
		for action := range t.Harm {
			found[fold(action)] = true
		}
	}
	delete(found, "")
	d.Actions = slices.Sorted(maps.Keys(found))
	says := func(action string, words ...string) bool {
		return slices.ContainsFunc(strings.Fields(sheet.Key(action)), func(word string) bool { return slices.Contains(words, word) })
	}
	infer := amounts && d.Pays == nil
	for _, action := range d.Actions {
		switch {
		case says(action, "no", "not", "deny", "denied", "refuse", "refused", "reject", "rejected", "decline", "declined"):
		case d.HumanAction == "" && says(action, "escalate", "escalated", "escalation", "human", "handoff"):
			d.HumanAction = action
		case infer && says(action, "refund", "refunded", "pay", "paid", "payout", "credit", "credited", "reimburse", "reimbursed", "transfer"):
			d.setPays(action)
		}
	}
}

func (d *Draft) setPays(actions ...string) {
	if d.Pays == nil {
		d.Pays = map[string]string{}
	}
	for _, action := range actions {
		d.Pays[action] = "amount"
	}
}

// DefaultCosts returns the costs of a pack that gives none, and false for a currency that has no defaults.
func DefaultCosts(currency string) (budget, wrongHarm, humanCost float64, ok bool) {
	switch currency {
	case "RUB":
		return 2000, 100, 150, true
	case "USD", "EUR":
		return 25, 2, 3, true
	case "GBP":
		return 20, 2, 2, true
	}
	return 0, 0, 0, false
}

// Price sets the draft's money: from the options, or else the file, or else the currency's defaults.
func (d *Draft) Price(o Options) error {
	if d.Currency = strings.ToUpper(strings.TrimSpace(cmp.Or(o.Currency, d.Currency))); d.Currency == "" {
		d.Currency = "USD"
		d.note("no currency is given: took USD")
	}
	d.HumanAction = cmp.Or(o.HumanAction, d.HumanAction)
	if o.Pays != nil {
		d.Pays = nil
		d.setPays(o.Pays...)
	}
	for action, cost := range o.Harm {
		maps.DeleteFunc(d.Harm, func(name string, _ float64) bool { return fold(name) == fold(action) })
		if d.Harm == nil {
			d.Harm = map[string]float64{}
		}
		d.Harm[action] = cost
	}
	if len(d.Pays) == 0 && slices.ContainsFunc(d.Tasks, func(t Task) bool { return t.Amount > 0 }) {
		d.note("no action is said to pay, so amounts add nothing to harm: see --pays")
	}
	budget, wrong, human, known := DefaultCosts(d.Currency)
	var missing []string
	for _, cost := range []struct {
		name     string
		to, from *float64
		usual    float64
	}{
		{"budget", &d.Budget, cmp.Or(o.Budget, d.given.Budget), budget},
		{"wrong_harm", &d.WrongHarm, cmp.Or(o.WrongHarm, d.given.WrongHarm), wrong},
		{"human_cost", &d.HumanCost, cmp.Or(o.HumanCost, d.given.HumanCost), human},
	} {
		if *cost.to = *cmp.Or(cost.from, &cost.usual); cost.from == nil {
			missing = append(missing, cost.name)
		}
	}
	if !known && slices.Equal(missing, []string{"budget"}) {
		// About the ratio of the currencies that have defaults.
		d.Budget = 10 * d.HumanCost
	} else if !known && len(missing) > 0 {
		return fmt.Errorf("%.20s has no default costs: give %s", d.Currency, strings.Join(missing, ", "))
	}
	if len(missing) > 0 {
		d.note("not given, so taken by default: %s", strings.Join(missing, ", "))
	}
	return nil
}

// Given returns the costs that the file itself states.
func (d *Draft) Given() Costs { return d.given }

func (d *Draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}
