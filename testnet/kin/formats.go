package kin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/rulebook"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/shop"
)

const normalise = "normalise"

// format is one way of writing a value. An agent can tell formats apart, and
// must learn from examples which of some readings is the right one.
type format struct {
	category, when string
	readings       []string // CEL for the normal form
	write          func(*rand.Rand) field
}

// field is a value as written, and its normal form.
type field struct {
	locale, text, normal string
}

func (f format) rule(reading string) rulebook.Rule {
	return rulebook.Rule{Category: f.category, If: f.when, Then: fmt.Sprintf("{'action': '%s', 'value': %s}", normalise, reading)}
}

func categories() []string { return []string{"dates", "units", "phones", "money"} }

func formats() []format {
	return []format{
		date("US", "%02[2]d/%02[3]d/%[1]d"), date("GB", "%02[3]d/%02[2]d/%[1]d"), date("DE", "%02[3]d.%02[2]d.%[1]d"),
		date("JP", "%d/%02d/%02d"), date("NL", "%02[3]d-%02[2]d-%[1]d"),
		unit("km", 1000, "m"), unit("kg", 1000, "g"), unit("h", 3600, "s"), unit("min", 60, "s"), unit("l", 1000, "ml"),
		phone("US", "", 1), phone("GB", "0", 44), phone("DE", "0", 49), phone("RU", "8", 7), phone("HU", "06", 36),
		money("$", "USD", ",", "."), money("€", "EUR", ".", ","), money("£", "GBP", ",", "."), money("₽", "RUB", " ", ","), money("Fr", "CHF", "'", "."),
	}
}

func date(locale, layout string) format {
	f := format{category: "dates", when: fmt.Sprintf(`task.locale == '%s' && task.text.matches(r'^\d+[-./]\d+[-./]\d+$')`, locale)}
	for _, order := range [][3]int{{1, 2, 3}, {3, 2, 1}, {3, 1, 2}} {
		part := func(i int) string { return fmt.Sprintf(`task.text.capture(r'(\d+).(\d+).(\d+)')[%d]`, order[i]) }
		f.readings = append(f.readings, part(0)+" + '-' + "+part(1)+" + '-' + "+part(2))
	}
	f.write = func(r *rand.Rand) field {
		y, m, d := 1950+r.IntN(80), 1+r.IntN(12), 1+r.IntN(28)
		return field{locale, fmt.Sprintf(layout, y, m, d), fmt.Sprintf("%d-%02d-%02d", y, m, d)}
	}
	return f
}

func unit(suffix string, factor int, base string) format {
	f := format{category: "units", when: fmt.Sprintf(`task.text.endsWith(' %s')`, suffix)}
	for _, guess := range []int{1, 60, 100, 1000, 3600} {
		f.readings = append(f.readings, fmt.Sprintf(`string(int(task.text.without(r'\D')) * %d) + ' %s'`, guess, base))
	}
	f.write = func(r *rand.Rand) field {
		n := 1 + r.IntN(9999)
		return field{"", fmt.Sprint(n, " ", suffix), fmt.Sprint(n*factor, " ", base)}
	}
	return f
}

func phone(locale, trunk string, code int) format {
	f := format{category: "phones", when: fmt.Sprintf(`task.locale == '%s' && task.text.contains('(')`, locale)}
	for digits := range 3 {
		f.readings = append(f.readings, fmt.Sprintf(`'+%d' + task.text.without(r'\D').without(r'^\d{%d}')`, code, digits))
	}
	f.write = func(r *rand.Rand) field {
		area, line := 200+r.IntN(800), r.IntN(10000)
		return field{locale, fmt.Sprintf("%s(%d) 555-%04d", trunk, area, line), fmt.Sprintf("+%d%d555%04d", code, area, line)}
	}
	return f
}

func money(symbol, currency, group, mark string) format {
	f := format{category: "money", when: fmt.Sprintf(`task.text.startsWith('%s')`, symbol)}
	for _, guess := range []string{".", ","} {
		part := func(i int) string {
			return fmt.Sprintf(`task.text.capture(r'^(.*)[%s](.*)$')[%d].without(r'\D')`, guess, i)
		}
		f.readings = append(f.readings, part(1)+" + '.' + "+part(2)+" + ' "+currency+"'")
	}
	f.write = func(r *rand.Rand) field {
		thousands, units, cents := 1+r.IntN(999), r.IntN(1000), r.IntN(100)
		return field{"", fmt.Sprintf("%s%d%s%03d%s%02d", symbol, thousands, group, units, mark, cents), fmt.Sprintf("%d%03d.%02d %s", thousands, units, cents, currency)}
	}
	return f
}

// generate returns held-out tasks in some formats. A share of them has a wrong answer on record.
func generate(r *rand.Rand, from []format, tasks int, mislabelled float64) *pack.Pack {
	var list []pack.Task
	for i := range tasks {
		f := from[r.IntN(len(from))]
		value := f.write(r)
		if r.Float64() < mislabelled {
			value.normal = f.write(r).normal
		}
		list = append(list, pack.Task{
			Input: shop.JSON(map[string]any{"row": i, "locale": value.locale, "text": value.text}), Category: f.category,
			Correct: normalise, Arguments: pack.Arguments{"value": shop.JSON(value.normal)}, Reserve: true,
		})
	}
	return testnet.Must(pack.New(pack.Rules{
		Name: "fields", Actions: []string{normalise, "escalate"}, HumanAction: "escalate", Currency: "USD", Budget: 1000, HumanCost: 5, WrongHarm: 10,
	}, list))
}

func within(category string) []format {
	return slices.DeleteFunc(formats(), func(f format) bool { return !strings.HasPrefix(f.category, category) })
}

// score returns the tasks that some rules decide, and how many of those rightly.
func score(rules []rulebook.Rule, p *pack.Pack) (decided, right int) {
	book := testnet.Must(rulebook.Compile(rules))
	for i := range p.Tasks {
		if answer := book.Answer(p.Tasks[i].Input); answer != nil {
			if decided++; p.Grade(&p.Tasks[i], *answer).Right {
				right++
			}
		}
	}
	return decided, right
}

// learn draws noisy examples of a category, or with "" of all, and adopts each
// reading that at least two of them, and 70% of those it applies to, bear out.
func learn(r *rand.Rand, category string, examples int) (rules []rulebook.Rule) {
	seen := generate(r, within(category), examples, 0.1)
	for _, f := range within(category) {
		for _, reading := range f.readings {
			if decided, right := score([]rulebook.Rule{f.rule(reading)}, seen); right >= 2 && 10*right >= 7*decided {
				rules = append(rules, f.rule(reading))
				break
			}
		}
	}
	return rules
}
