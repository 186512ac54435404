package mandate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/settings"
)

// names are the members that a mandate reads: each as it is spelt there, by its folded form.
type names map[string][]string

func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// decode reads JSON for expressions. Some servers match names in any letter
// case, so it refuses a member that is one of the known in another spelling.
// With only, it passes over the outermost members that are not known.
func decode(data []byte, known names, only bool) (any, error) {
	d := decoder{jsontext.NewDecoder(bytes.NewBuffer(data)), known}
	return d.value(only)
}

type decoder struct {
	*jsontext.Decoder
	known names
}

func (d decoder) value(only bool) (any, error) {
	token, err := d.ReadToken()
	switch {
	case err != nil:
		return nil, err
	case d.StackDepth() > maxDepth:
		return nil, fmt.Errorf("they are nested over %d deep", maxDepth)
	}
	switch token.Kind() {
	case '{':
		return d.object(only)
	case '[':
		list := []any{}
		for err == nil && d.PeekKind() != ']' {
			var element any
			element, err = d.value(false)
			list = append(list, element)
		}
		return list, d.end(err)
	case '0':
		return number(token.String()), nil
	case '"':
		return token.String(), nil
	case 'n':
		return nil, nil
	}
	return token.Bool(), nil
}

func (d decoder) object(only bool) (object map[string]any, err error) {
	for object = map[string]any{}; err == nil && d.PeekKind() != '}'; {
		token, failed := d.ReadToken()
		if failed != nil {
			return nil, failed
		}
		name := token.String()
		switch spellings := d.known[fold(name)]; {
		case spellings == nil && only:
			err = d.SkipValue()
		case spellings != nil && !slices.Contains(spellings, name):
			err = fmt.Errorf("one is spelt %q, and the mandate knows it as %s", name, spellings[0])
		default:
			object[name], err = d.value(false)
		}
	}
	return object, d.end(err)
}

func (d decoder) end(err error) error {
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// number gives a double, as CEL does for JSON, unless that would change a whole number.
func number(text string) any {
	f, err := strconv.ParseFloat(text, 64)
	if err == nil && (math.Abs(f) < 1<<53 || strings.ContainsAny(text, ".eE")) {
		return f
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	return text
}

// at returns the value at a dotted path, or nil.
func at(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		switch within := value.(type) {
		case map[string]any:
			value = within[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(within) {
				return nil
			}
			value = within[i]
		default:
			return nil
		}
	}
	return value
}

// text spells a string or a number, and gives false for anything else.
func text(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case int64, uint64:
		return fmt.Sprint(v), true
	}
	return "", false
}

var errNoSum = errors.New("it is not a number from 0 up")

// sum reads money from a number or a numeric string.
func sum(value any) (decimal.Decimal, error) {
	var amount settings.Amount
	if spelt, ok := text(value); !ok || amount.UnmarshalJSON([]byte(spelt)) != nil || !sane(amount.Decimal) {
		return decimal.Zero, errNoSum
	}
	return amount.Decimal, nil
}

// Key spells alike the keys that a server or a spreadsheet may take for the
// same: "A-1" and " a-1", 7 and "007" and "7.0".
func Key(key string) string {
	key = fold(strings.TrimSpace(key))
	whole, fraction, _ := strings.Cut(key, ".")
	if whole != "" && strings.Trim(whole, "0123456789") == "" && strings.Trim(fraction, "0") == "" {
		return cmp.Or(strings.TrimLeft(whole, "0"), "0")
	}
	return key
}
