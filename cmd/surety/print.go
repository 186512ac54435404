package main

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/table"
)

// show prints result under --json, and otherwise calls text.
func (a *app) show(result any, text func()) error {
	if !a.json {
		text()
		return nil
	}
	data, err := json.Marshal(result, jsontext.WithIndent("  "), json.Deterministic(true))
	if err == nil {
		_, err = fmt.Fprintf(a.out, "%s\n", data)
	}
	return err
}

// say prints one line, in which others' text cannot steer the terminal.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.out, plain(fmt.Sprintf(format, args...)))
}

// table prints rows under a header, as safely as say.
func (a *app) table(header []string, rows [][]string) {
	cells := func(row []string) (out table.Row) {
		for _, cell := range row {
			out = append(out, plain(cell))
		}
		return out
	}
	t := table.NewWriter()
	t.Style().Options = table.OptionsNoBordersAndSeparators
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", "  "
	t.SuppressTrailingSpaces()
	t.AppendHeader(cells(header))
	for _, row := range rows {
		t.AppendRow(cells(row))
	}
	fmt.Fprintln(a.out, t.Render())
}

// plain spells out control and invisible characters, line feeds excepted.
func plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "<%U>", r)
		}
	}
	return out.String()
}
