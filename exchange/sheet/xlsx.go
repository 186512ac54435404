package sheet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A workbook is read with archive/zip and encoding/xml (ECMA-376, part 1, 18.3
// and 18.4). The full library for it costs every gate over a megabyte at start-up.

// text is a shared or inline string. Its phonetic guides are not part of it.
type text struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

// String undoes the escapes that XML cannot do without: a carriage return, and the escape itself.
func (t text) String() string {
	whole := t.Plain + strings.Join(t.Runs, "")
	if !strings.Contains(whole, "_x00") {
		return whole
	}
	return strings.NewReplacer("_x000D_", "", "_x005F_", "_").Replace(whole)
}

type sheetRow struct {
	Number int `xml:"r,attr"`
	Cells  []struct {
		Place  string `xml:"r,attr"`
		Type   string `xml:"t,attr"`
		Value  string `xml:"v"`
		Inline text   `xml:"is"`
	} `xml:"c"`
}

// workbook reads cells as they are stored, since a number's format may round it.
func workbook(data []byte) (sources []source, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("not a readable XLSX workbook: %w", err)
	}
	var shared []string
	var size uint64 // archive/zip holds each part to the size that it states
	slices.SortFunc(archive.File, func(a, b *zip.File) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	for _, part := range archive.File {
		name := strings.ToLower(part.Name)
		isSheet := path.Dir(name) == "xl/worksheets" && path.Ext(name) == ".xml" && len(sources) < maxSheets
		if !isSheet && name != "xl/sharedstrings.xml" {
			continue
		}
		if size += min(part.UncompressedSize64, MaxBytes+1); size > MaxBytes {
			return nil, fmt.Errorf("the workbook is over %d MiB once it is unzipped", MaxBytes>>20)
		} else if isSheet {
			sources = append(sources, func(yield func(Row, error) bool) { readSheet(part, shared, yield) })
			continue
		}
		for t, err := range elements[text](part, "si") {
			if shared = append(shared, t.String()); err != nil {
				return nil, err
			}
		}
	}
	if len(sources) == 0 {
		return nil, errors.New("this is no XLSX workbook: save it as XLSX or CSV")
	}
	return sources, nil
}

func readSheet(part *zip.File, shared []string, yield func(Row, error) bool) {
	number := 0
	for stored, err := range elements[sheetRow](part, "row") {
		number = max(number+1, stored.Number)
		row, column := Row{Number: number}, -1
		for _, c := range stored.Cells {
			value := c.Value + c.Inline.String()
			if i, bad := strconv.Atoi(value); c.Type == "s" && bad == nil && i >= 0 && i < len(shared) {
				value = shared[i]
			} else if c.Type == "s" && value != "" {
				err = fmt.Errorf("the workbook is damaged in row %d", number)
			}
			if column = max(column+1, columnOf(c.Place)); value != "" && column < maxColumns {
				row.Cells = append(append(row.Cells, make([]string, column-len(row.Cells))...), value)
			}
		}
		if !yield(row, err) {
			return
		}
	}
}

// columnOf returns the column of a place such as C7, from 0.
func columnOf(place string) (column int) {
	for _, letter := range strings.TrimRight(place, "0123456789") {
		column = min(26*column+int(letter-'A')+1, maxColumns+1)
	}
	return column - 1
}

// elements yields the elements of one name from a part of a workbook, and ends at the first error.
func elements[T any](part *zip.File, name string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		file, err := part.Open() // it is in memory, so there is nothing to close
		var none T
		for dec := xml.NewDecoder(file); err == nil; {
			var token xml.Token
			token, err = dec.Token()
			if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
				var element T
				if err = dec.DecodeElement(&element, &start); err == nil && !yield(element, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(none, fmt.Errorf("the workbook is damaged: %s: %w", part.Name, err))
		}
	}
}
