package sheet

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
	"golang.org/x/text/unicode/norm"
)

// Numbers reads the sums of money in one column.
type Numbers struct {
	// Unit is the currency sign or code that the column's cells first show, if any.
	Unit string

	name   string
	column int
	mark   string // the decimal mark, or "" while no cell has shown it
}

// Numbers returns the reader of a column. Mark is the decimal mark, "." or ",",
// or "" to take it from the first cell that can be read in only one way.
func (t *Table) Numbers(column int, mark string) *Numbers {
	n := &Numbers{name: Row{Cells: t.Header}.Cell(column), column: column, mark: mark}
	for _, row := range t.Rows {
		if column < 0 || n.mark != "" && n.Unit != "" {
			break
		}
		digits, unit := split(row.Cell(column))
		_, point := parse(digits, ".")
		_, comma := parse(digits, ",")
		if n.Unit = cmp.Or(n.Unit, unit); point && !comma {
			n.mark = cmp.Or(n.mark, ".")
		} else if comma && !point {
			n.mark = cmp.Or(n.mark, ",")
		}
	}
	return n
}

// Read returns a row's number, and false for an empty cell.
func (n *Numbers) Read(row Row) (value float64, filled bool, err error) {
	cell := row.Cell(n.column)
	if cell == "" {
		return 0, false, nil
	}
	digits, unit := split(cell)
	value, ok := parse(digits, cmp.Or(n.mark, "."))
	switch other, readable := parse(digits, ","); {
	case !ok:
		return 0, false, fmt.Errorf("%s is %.40q, which is not a number like 1234%s5", n.name, cell, cmp.Or(n.mark, "."))
	case n.mark == "" && readable && other != value:
		return 0, false, fmt.Errorf("%s is %.40q, which may be %g or %g: say which with --decimal-mark", n.name, cell, value, other)
	case unit != "" && unit != n.Unit:
		return 0, false, fmt.Errorf("%s is %.40q, and earlier rows are in %s: use one currency", n.name, cell, n.Unit)
	}
	return value, true, nil
}

// split takes a currency sign or code from either end of a cell.
func split(cell string) (digits, unit string) {
	cell = norm.NFKC.String(cell)
	digits = strings.TrimFunc(cell, func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Sc, unicode.Space) })
	unit = strings.ToUpper(strings.TrimSpace(strings.Replace(cell, digits, "", 1)))
	if unit == "" || strings.ContainsFunc(unit, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) {
		return digits, unit
	} else if _, err := currency.ParseISO(unit); err == nil {
		return digits, unit
	}
	return cell, ""
}

// parse reads a number with one decimal mark. Groups of digits must be well
// formed: in threes or, as in India, in twos and then a three.
func parse(digits, mark string) (float64, bool) {
	whole, fraction, marked := strings.Cut(digits, mark)
	groups := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(".,'’ ", r) })
	if len(whole) > 0 && len(strings.Join(groups, "")) != len(whole) {
		last := len(groups) - 1
		if last < 1 || len(groups[last]) != 3 || len(strings.TrimLeft(groups[0], "+-")) > 3 || strings.TrimLeft(groups[0], "+-0") == "" {
			return 0, false
		}
		for _, group := range groups[1:last] {
			if len(group) != 2 && len(group) != 3 {
				return 0, false
			}
		}
	}
	if whole = strings.Join(groups, ""); marked {
		whole += "." + fraction
	}
	value, err := strconv.ParseFloat(whole, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) && !strings.ContainsAny(whole, "xX_")
}
