package sheet

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"
)

func TestAFileIsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "Text,Action\n\"a, b; c\",refund\n24\" écran,reply\nlast,reply\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	book := excelize.NewFile()
	require.NoError(t, book.SetCellValue("Sheet1", "A1", "Notes"))
	_, err = book.NewSheet("Tickets")
	require.NoError(t, err)
	for cell, row := range map[string][]any{"B1": {"Export"}, "B3": {"Text", "Action"}, "B4": {"a, b; c", "refund"}, "B6": {`24" écran`, "reply"}, "B7": {"last", "reply"}} {
		require.NoError(t, book.SetSheetRow("Tickets", cell, &row))
	}
	var xlsx bytes.Buffer
	require.NoError(t, book.Write(&xlsx))

	for name, file := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": utf16, "XLSX": xlsx.String(),
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"title":      "Tickets, March\nExported,today\n\n" + clean + ",\n",
		"semicolons": "sep=;\nACTION ; TEXT \nrefund; \"a, b; c\"\nreply;24\" e\u0301cran\nreply;last",
		"tabs":       "\ttext\taction\n\ta, b; c\trefund\n1\t24\" écran\treply\n\tlast\treply",
	} {
		table, err := Read([]byte(file), 10, "text", "action")
		require.NoError(t, err, name)
		text, _ := table.Column("text")
		action, _ := table.Column("missing", "action")
		var got []string
		for _, row := range table.Rows {
			got = append(got, row.Cell(text)+"="+row.Cell(action))
		}
		require.Equal(t, []string{"a, b; c=refund", `24" écran=reply`, "last=reply"}, got, name)
	}
}

func TestABadFileNamesItsFault(t *testing.T) {
	for file, want := range map[string]string{
		"a,b\n5\" x,1\n\"open,2\nnext,3\n": "line 3: a quoted text is not closed",
		"a,b\ncaf\xe9,1\n":                 "line 2 is not UTF-8",
		"a,b\n1,1\n2,2\n3,3\n":             "more than 2 rows",
		"\n\n":                             "empty",
		"PK\x03\x04 cut short":             "not a readable XLSX",
	} {
		_, err := Read([]byte(file), 2, "a", "b")
		require.ErrorContains(t, err, want)
	}
}

func TestSumsAreReadOrRefusedButNeverGuessed(t *testing.T) {
	read := func(mark string, cells ...string) (values []float64, err error) {
		table := &Table{Header: []string{"Amount"}}
		for _, cell := range cells {
			table.Rows = append(table.Rows, Row{Cells: []string{cell}})
		}
		numbers := table.Numbers(0, mark)
		for _, row := range table.Rows {
			value, _, err := numbers.Read(row)
			if values = append(values, value); err != nil {
				return nil, err
			}
		}
		return values, nil
	}
	for _, column := range [][]string{
		{"1234", "12.5"}, {"1,234", "12.50"}, {"1.234", "12,5"}, {"1\u00a0234", "12,50 €"}, {"$1,234.00", "$12.5"},
		{"1.234e3", "１２.５"}, {"CHF 1'234", "12.5 chf"},
	} {
		values, err := read("", column...)
		require.NoError(t, err, column)
		require.Equal(t, []float64{1234, 12.5}, values, column)
	}
	for want, column := range map[string][]string{
		"may be 1234 or 1.234": {"1,234", "7"}, "one currency": {"$1", "€2"}, `"about 5"`: {"about 5"},
		`"NaN"`: {"NaN"}, `"2,5"`: {"1.5", "2,5"}, `"#REF!"`: {"#REF!"}, `"5k"`: {"5k"},
	} {
		_, err := read("", column...)
		require.ErrorContains(t, err, want)
	}
	values, err := read(",", "1,234")
	require.NoError(t, err)
	require.Equal(t, []float64{1.234}, values)
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("t\na;b\n\"1,5\";x\"y\n\n2 €;\"z\"\"\n\""))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := Read(data, 100, "a", "b")
		if err != nil {
			return
		}
		numbers, last := table.Numbers(0, ""), 0
		for _, row := range table.Rows {
			require.Greater(t, row.Number, last)
			last = row.Number
			_, _, _ = numbers.Read(row)
		}
	})
}

func zipped(t testing.TB, sheet, shared string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": shared} {
		part, err := archive.Create(name)
		require.NoError(t, err)
		_, err = part.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return file.Bytes()
}

const (
	someRows    = `<worksheet><row><c t="s"><v>0</v></c><c r="C1" t="s"><v>1</v></c></row><row r="4"><c/><c t="inlineStr"><is><r><t>x</t></r><r><t>y</t></r></is></c><c><f>1+1</f><v>2</v></c></row></worksheet>`
	someStrings = `<sst><si><t>返金</t><rPh><t>ヘンキン</t></rPh></si><si><r><t>a_x000D_</t></r><r><t xml:space="preserve"> b</t></r></si></sst>`
)

func TestAWorkbookIsReadWholeOrNotAtAll(t *testing.T) {
	table, err := Read(zipped(t, someRows, someStrings), 10)
	require.NoError(t, err)
	require.Equal(t, &Table{Header: []string{"返金", "", "a b"}, Rows: []Row{{4, []string{"", "xy", "2"}}}}, table)
	for _, damaged := range []string{strings.TrimSuffix(someRows, "</worksheet>"), strings.Replace(someRows, "<v>1<", "<v>-1<", 1)} {
		_, err = Read(zipped(t, damaged, someStrings), 10)
		require.ErrorContains(t, err, "damaged")
	}
}

func FuzzWorkbook(f *testing.F) {
	f.Add(someRows, someStrings)
	f.Fuzz(func(t *testing.T, sheet, shared string) {
		if table, err := Read(zipped(t, sheet, shared), 100); err == nil {
			require.NotEmpty(t, table.Header)
		}
	})
}
