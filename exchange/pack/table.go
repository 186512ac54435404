package pack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/sheet"
)

// Columns names the columns of a table. Those left empty are found by their usual names.
type Columns struct {
	Input                         []string
	Correct, Category, Amount, ID string
	DecimalMark                   string // "." or ","
}

// ColumnError says that a table's column for the input or the correct action was not found.
type ColumnError struct {
	Role   string // input or correct
	Header []string
}

// Holds says what the column should hold.
func (e *ColumnError) Holds() string {
	return map[string]string{"input": "the task's text", "correct": "the correct action"}[e.Role]
}

func (e *ColumnError) Error() string {
	return fmt.Sprintf("no column is known to hold %s: name one of %.400q with --%s", e.Holds(), strings.Join(e.Header, ", "), e.Role)
}

// usual has the names that exports give to each column, the surest first.
func usual(role string) []string {
	return strings.Split(map[string]string{
		"input":    "input,text,ticket text,customer message,message,query,question,description,ticket description,body,request,prompt,task,utterance",
		"subject":  "subject,ticket subject,title,summary",
		"correct":  "correct,correct action,right action,expected action,expected,action,resolution,decision,label,intent,outcome,answer",
		"category": "category,ticket type,type,topic,kind,queue",
		"amount":   "amount,refund amount,order amount,order value,order total,total,price",
		"id":       "id,ticket id,ticket number,ticket #,task id,#",
		"harm":     "harm,wrong harm,cost if wrong,cost of error,error cost,cost",
		"reserve":  "reserve",
		"currency": "currency",
	}[role], ",")
}

// layout is where a table has each part of a task; -1 for a part that it lacks.
type layout struct {
	*sheet.Table
	inputs                                   []int
	correct, category, id, reserve, currency int
	amount, wrong                            *sheet.Numbers
	harm                                     []actionCost
	err                                      error
}

type actionCost struct {
	action string
	*sheet.Numbers
}

func readTable(data []byte, c Columns) (*Draft, error) {
	if !slices.Contains([]string{"", ".", ","}, c.DecimalMark) {
		return nil, fmt.Errorf("the decimal mark is . or , and not %.10q", c.DecimalMark)
	}
	known := append(slices.Clone(c.Input), c.Correct, c.Category, c.Amount, c.ID)
	for _, role := range []string{"input", "subject", "correct", "category", "amount", "id"} {
		known = append(known, usual(role)...)
	}
	table, err := sheet.Read(data, MaxTasks, known...)
	if err != nil {
		return nil, err
	}
	l, d := &layout{Table: table}, &Draft{unit: "row"}
	if l.locate(c); l.err != nil {
		return nil, l.err
	}
	d.note("read the task from %s, and the correct action from %q", l.inputNames(), l.Header[l.correct])
	for _, row := range table.Rows {
		t, err := l.task(row)
		currency := strings.ToUpper(row.Cell(l.currency))
		if d.Currency = cmp.Or(d.Currency, currency); currency != "" && currency != d.Currency {
			err = fmt.Errorf("its currency is %.20s, and earlier rows are in %.20s: a pack has one", currency, d.Currency)
		}
		d.add(row.Number, t, cmp.Or(table.Check(row), err))
	}
	unit := cmp.Or(l.amount.Unit, l.wrong.Unit)
	d.Currency = cmp.Or(d.Currency, map[string]string{"$": "USD", "€": "EUR", "£": "GBP", "₽": "RUB", "₹": "INR"}[unit], unit)
	return d, nil
}

// find returns the column that the user named, or else the usual one for a role.
func (l *layout) find(role, named string) int {
	names := []string{named}
	if named == "" {
		names = usual(role)
	}
	column, err := l.Column(names...)
	if err == nil && column < 0 && named != "" {
		err = fmt.Errorf("no column is named %.60q; the columns are %.400q", named, strings.Join(l.Header, ", "))
	}
	l.err = cmp.Or(l.err, err)
	return column
}

func (l *layout) locate(c Columns) {
	for _, name := range c.Input {
		l.inputs = append(l.inputs, l.find("input", name))
	}
	if len(c.Input) == 0 {
		l.inputs = slices.DeleteFunc([]int{l.find("subject", ""), l.find("input", "")}, func(column int) bool { return column < 0 })
	}
	l.category, l.id = l.find("category", c.Category), l.find("id", c.ID)
	l.reserve, l.currency = l.find("reserve", ""), l.find("currency", "")
	if l.correct = l.find("correct", c.Correct); l.correct < 0 && l.category >= 0 && len(l.Header) == len(l.inputs)+1 {
		l.correct = l.category // texts and their classes, with nothing else
	}
	l.amount, l.wrong = l.Numbers(l.find("amount", c.Amount), c.DecimalMark), l.Numbers(l.find("harm", ""), c.DecimalMark)
	for column, name := range l.Header {
		if strings.HasPrefix(sheet.Key(name), "harm ") {
			action := strings.TrimLeft(name[len("harm"):], " :._-")
			l.harm = append(l.harm, actionCost{strings.TrimPrefix(action, "if "), l.Numbers(column, c.DecimalMark)})
		}
	}
	switch {
	case l.err != nil:
	case len(l.inputs) == 0:
		l.err = &ColumnError{"input", l.Header}
	case l.correct < 0:
		l.err = &ColumnError{"correct", l.Header}
	case slices.Contains(l.inputs, l.correct):
		l.err = fmt.Errorf("%q holds the correct action, so it cannot be part of the task", l.Header[l.correct])
	}
}

func (l *layout) inputNames() string {
	var names []string
	for _, column := range l.inputs {
		names = append(names, fmt.Sprintf("%q", l.Header[column]))
	}
	return strings.Join(names, " and ")
}

func (l *layout) task(row sheet.Row) (t Task, err error) {
	t = Task{ID: row.Cell(l.id), Input: l.input(row), Correct: row.Cell(l.correct), Category: row.Cell(l.category)}
	switch reserve := fold(row.Cell(l.reserve)); reserve {
	case "1", "true", "yes", "y", "x":
		t.Reserve = true
	case "", "0", "false", "no", "n":
	default:
		return t, fmt.Errorf("reserve is %.20q, and must be yes or no", reserve)
	}
	if t.Amount, _, err = l.amount.Read(row); err != nil {
		return t, err
	}
	if cost, filled, err := l.wrong.Read(row); err != nil {
		return t, err
	} else if filled {
		t.WrongHarm = &cost
	}
	for _, column := range l.harm {
		if cost, filled, err := column.Read(row); err != nil {
			return t, err
		} else if filled && t.Harm == nil {
			t.Harm = map[string]float64{column.action: cost}
		} else if filled {
			t.Harm[column.action] = cost
		}
	}
	return t, nil
}

// input is one column's text or JSON object, or a line for each of several columns.
func (l *layout) input(row sheet.Row) jsontext.Value {
	text := row.Cell(l.inputs[0])
	if len(l.inputs) > 1 {
		var lines []string
		for _, column := range l.inputs {
			if cell := row.Cell(column); cell != "" {
				lines = append(lines, strings.ToLower(l.Header[column])+": "+cell)
			}
		}
		text = strings.Join(lines, "\n")
	} else if object := jsontext.Value(text); strings.HasPrefix(text, "{") && object.Format(spelling) == nil {
		return object
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces what is not Unicode
	return quoted
}
