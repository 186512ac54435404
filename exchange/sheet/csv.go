package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/surety-network/surety/trust/settings"
)

// Text returns a text file as UTF-8 with plain line ends.
func Text(data []byte) ([]byte, error) {
	data, err := settings.Text(data)
	if err != nil {
		return nil, err
	}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not UTF-8: save the file as UTF-8 (in Excel, \"CSV UTF-8\") or as XLSX", number)
		}
	}
	return data, nil
}

func separated(data []byte) (sources []source, err error) {
	if data, err = Text(data); err != nil {
		return nil, err
	}
	for _, separator := range ",;\t|" {
		sources = append(sources, func(yield func(Row, error) bool) {
			for rest, above := data, 0; len(rest) > 0; {
				rest, above = readRows(rest, above, separator, yield)
			}
		})
	}
	return sources, nil
}

// readRows yields rows until one has a quote inside plain text, as in 24" screen.
// It yields that one too, leniently, and returns what follows: reading a whole
// file so would let an unclosed quote swallow rows unnoticed.
func readRows(data []byte, above int, separator rune, yield func(Row, error) bool) (rest []byte, lines int) {
	open := func(data []byte, lenient bool) *csv.Reader {
		r := csv.NewReader(bytes.NewReader(data))
		r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace, r.LazyQuotes = separator, -1, separator != '\t', lenient
		return r
	}
	for r := open(data, false); ; {
		start := r.InputOffset()
		cells, err := r.Read()
		fault, faulty := errors.AsType[*csv.ParseError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil, 0
		case errors.Is(err, csv.ErrBareQuote):
			r = open(data[start:], true)
			if cells, err = r.Read(); !yield(Row{above + fault.StartLine, cells}, err) {
				return nil, 0
			}
			end := start + r.InputOffset()
			return data[end:], above + bytes.Count(data[:end], []byte("\n"))
		case faulty:
			yield(Row{}, fmt.Errorf("line %d: a quoted text is not closed, or has a quote in it that is not doubled", above+fault.StartLine))
			return nil, 0
		}
		if line, _ := r.FieldPos(0); !yield(Row{above + line, cells}, nil) {
			return nil, 0
		}
	}
}
