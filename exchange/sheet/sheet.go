// Package sheet reads a table with named columns from CSV or XLSX, as people
// export it: with any separator, a title above the header, and empty rows.
package sheet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Table is the rows beneath a header.
type Table struct {
	Header []string
	Rows   []Row
}

// Row is a row that is not empty. Its cells have no spaces around them.
type Row struct {
	Number int // in a workbook, or the line of a text file on which it begins
	Cells  []string
}

// Cell returns the text in a column, which may be -1 for one that the table lacks.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// source is one way to see a file as rows: a separator, or a sheet of a workbook.
type source = iter.Seq2[Row, error]

// Read returns a file's table, of at most maxRows rows. The header is the row
// near the top, on any sheet, with the most of the names that the caller knows.
func Read(data []byte, maxRows int, known ...string) (*Table, error) {
	open := separated
	switch {
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("the file is over %d MiB", MaxBytes>>20)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("this is an old or password-protected Excel file: save it as XLSX or CSV, with no password")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		open = workbook
	}
	sources, err := open(data)
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	for _, name := range known {
		keys[Key(name)] = true
	}
	var heads []head
	for _, rows := range sources {
		found, failed := headsOf(rows, keys)
		heads, err = append(heads, found...), cmp.Or(err, failed)
	}
	if len(heads) == 0 {
		return nil, cmp.Or(err, errors.New("the file is empty"))
	}
	return slices.MaxFunc(heads, head.compare).table(maxRows)
}

// head is a row that may be the header.
type head struct {
	Row
	rows          source
	known, filled int
}

func (h head) compare(o head) int {
	return cmp.Or(h.known-o.known, min(h.filled, 2)-min(o.filled, 2), o.Number-h.Number, h.filled-o.filled)
}

func headsOf(rows source, keys map[string]bool) (heads []head, err error) {
	for row, err := range rows {
		if err != nil || row.Number > headRows {
			return heads, err
		}
		h, seen := head{Row: row.trimmed(), rows: rows}, map[string]bool{"": true}
		for _, cell := range h.Cells {
			if key := Key(cell); !seen[key] {
				if seen[key], h.filled = true, h.filled+1; keys[key] {
					h.known++
				}
			}
		}
		if h.filled > 0 {
			heads = append(heads, h)
		}
	}
	return heads, nil
}

func (h head) table(maxRows int) (*Table, error) {
	t, cells := &Table{Header: h.Cells}, 0
	for row, err := range h.rows {
		if err != nil {
			return nil, err
		}
		if cells += len(row.Cells) + 1; cells > maxCells {
			return nil, fmt.Errorf("the table has more than %d cells", maxCells)
		}
		if row = row.trimmed(); row.Number <= h.Number || len(row.Cells) == 0 {
			continue
		}
		if len(t.Rows) == maxRows {
			return nil, fmt.Errorf("the table has more than %d rows", maxRows)
		}
		t.Rows = append(t.Rows, row)
	}
	return t, nil
}

func (r Row) trimmed() Row {
	end := 0
	for i, cell := range r.Cells {
		if r.Cells[i] = norm.NFC.String(strings.TrimSpace(cell)); r.Cells[i] != "" {
			end = i + 1
		}
	}
	r.Cells = r.Cells[:end]
	return r
}

// Check refuses a row with more cells than the header, whose columns have probably slipped.
func (t *Table) Check(r Row) error {
	if len(r.Cells) > len(t.Header) {
		return fmt.Errorf("it has %d cells and the header %d; put quotes around text that holds the separator", len(r.Cells), len(t.Header))
	}
	return nil
}

// Key spells alike the names of a column that differ in case or punctuation, or by a unit in brackets.
func Key(name string) string {
	if before, _, bracket := strings.Cut(name, "("); bracket && strings.TrimSpace(before) != "" {
		name = before
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFKC.String(name)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && r != '#'
	}), " ")
}

// Column returns the column with the first of the names that the table has, or -1.
func (t *Table) Column(names ...string) (int, error) {
	for _, name := range names {
		var found []int
		for i, cell := range t.Header {
			if Key(cell) == Key(name) {
				found = append(found, i)
			}
		}
		if exact := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return t.Header[i] != name }); len(exact) == 1 {
			return exact[0], nil
		} else if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return -1, fmt.Errorf("columns %d and %d are both named %.60q: rename one", found[0]+1, found[1]+1, name)
		}
	}
	return -1, nil
}
