package mandate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/settings"
	"github.com/surety-network/surety/trust/supervision"
)

const (
	// AnyTool stands for every tool.
	AnyTool = "*"
	// MaxChildren bounds the children of one agent.
	MaxChildren = 64

	defaultRate      = 120
	maxRate          = 1_000_000
	defaultRound     = time.Hour
	leastRound       = time.Minute
	defaultTolerance = 0.05
)

// Children is what an agent may hand down.
type Children struct {
	Max        int             `json:"max" doc:"How many children at a time."`
	Depth      int             `json:"depth,omitzero" doc:"How many generations. Default 1."`
	Tools      []string        `json:"tools,omitempty" doc:"The tools that they may be given, or * for any."`
	Rate       int             `json:"rate,omitzero" doc:"The calls a minute that each may be given."`
	Categories []string        `json:"categories,omitempty" doc:"The work that they may be given. Default: any."`
	Budget     settings.Amount `json:"budget,omitzero" doc:"The part of the agent's budget that is theirs, all together."`
}

// Supervision is how the home node checks on all of an agent's descendants.
type Supervision struct {
	Round settings.Seconds `json:"round,omitzero"`
	// Tolerance is the share of wrong canaries that the owner accepts.
	Tolerance float64 `json:"tolerance,omitzero"`
}

// WithDefaults fills in what the owner left out.
func (s Supervision) WithDefaults() Supervision {
	return Supervision{cmp.Or(s.Round, settings.Seconds(defaultRound)), cmp.Or(s.Tolerance, defaultTolerance)}
}

// Scope is the work that a child is for.
type Scope struct {
	Category string `json:"category,omitzero" doc:"A category of the pack's tasks. Categories nest by /. Default: any."`
}

// Covers reports whether a category lies within s.
func (s Scope) Covers(category string) bool {
	return s.Category == "" || strings.HasPrefix(strings.ToLower(category)+"/", strings.ToLower(s.Category)+"/")
}

// Grant is what a parent hands to one child.
type Grant struct {
	Scope    Scope            `json:"scope,omitzero"`
	Tools    []string         `json:"tools,omitempty" doc:"The tools that it may call. Default: none."`
	Rate     int              `json:"rate,omitzero" doc:"Calls a minute. Default: the most that the parent may give."`
	Budget   *settings.Amount `json:"budget,omitempty" doc:"Its harm budget, its own children's included. Default: an equal part."`
	Children *Children        `json:"children,omitzero" doc:"What it may hand down. Default: nothing."`
}

// Allows reports whether a tool is in the grant.
func (g Grant) Allows(tool string) bool { return lists(g.Tools, tool) }

func lists(tools []string, tool string) bool {
	return slices.Contains(tools, AnyTool) || slices.Contains(tools, tool)
}

// Unmandated is what the owner of an agent that never had a mandate may hire for it.
func Unmandated() *Children { return &Children{Max: 5, Depth: 2, Tools: []string{AnyTool}} }

// Keeping returns the mandate for one who has a budget and hands some of it down.
// The risk is shared as the budget is, since one large loss of any member may exceed the whole.
func (m *Mandate) Keeping(budget decimal.Decimal, children *Children) *Mandate {
	if children != nil {
		budget = budget.Sub(children.Budget.Decimal)
	}
	kept, rules := *m, *m.signed
	if whole := m.signed.Budget; whole.IsPositive() {
		rules.Risk *= budget.InexactFloat64() / whole.InexactFloat64()
	}
	rules.Budget, rules.Children, kept.Rules = &settings.Amount{Decimal: budget}, children, &rules
	return &kept
}

func (t *Terms) checkFamily() error {
	switch s := t.Supervision.WithDefaults(); {
	case s.Round.Duration() < leastRound:
		return fmt.Errorf("supervision.round: want at least %s", leastRound)
	case !(s.Tolerance > 0 && s.Tolerance <= 0.5):
		return errors.New("supervision.tolerance: want a share above 0 and up to 0.5, such as 0.05")
	case t.Children != nil && t.Children.Budget.GreaterThan(t.Budget.Decimal):
		return fmt.Errorf("children.budget: it comes out of the budget, which is %s", t.Budget)
	}
	return t.Children.check()
}

func (c *Children) check() error {
	switch {
	case c == nil:
		return nil
	case c.Max < 1 || c.Max > MaxChildren:
		return fmt.Errorf("children.max: want 1 to %d", MaxChildren)
	case c.Depth < 0 || c.Depth > supervision.MaxDepth:
		return fmt.Errorf("children.depth: want 1 to %d", supervision.MaxDepth)
	}
	if err := checkPowers(c.Rate, c.Budget.Decimal, slices.Concat(c.Tools, c.Categories)); err != nil {
		return fmt.Errorf("children: %w", err)
	}
	return nil
}

func (g Grant) check() error {
	budget := cmp.Or(g.Budget, &settings.Amount{})
	return cmp.Or(checkPowers(g.Rate, budget.Decimal, append([]string{cmp.Or(g.Scope.Category, "any")}, g.Tools...)), g.Children.check())
}

func checkPowers(rate int, budget decimal.Decimal, names []string) error {
	switch {
	case rate < 0 || rate > maxRate:
		return fmt.Errorf("a rate is 1 to %d calls a minute", maxRate)
	case !sane(budget):
		return fmt.Errorf("a budget has at most %d digits", maxDigits)
	case len(names) > maxTools || slices.ContainsFunc(names, func(name string) bool { return name == "" || len(name) > maxName }):
		return fmt.Errorf("name at most %d tools and categories, each in 1 to %d bytes", maxTools, maxName)
	}
	return nil
}

// Fitted is a grant cut down to what its parent may hand down, with no default left open.
type Fitted struct {
	Grant
	// Cuts says what was cut. A home node takes no such grant, but an owner may narrow the mandate later.
	Cuts []string
}

// Fit fits the last of an agent's children, which are given in order of hiring,
// so that the elder are served first. It fails if there is no place for that child.
func (c *Children) Fit(children []Grant) (Fitted, error) {
	last := children[len(children)-1]
	switch {
	case c == nil:
		return Fitted{}, errors.New("its parent may have no children")
	case len(children) > c.Max:
		return Fitted{}, fmt.Errorf("its parent may have %d children at a time", c.Max)
	case !c.covers(last.Scope.Category):
		return Fitted{}, fmt.Errorf("its category must lie within one of %q", c.Categories)
	}
	f, left := Fitted{Grant: last}, c.Budget.Decimal
	equal, _ := left.QuoRem(decimal.NewFromInt(int64(c.Max)), 4)
	wish := func(g Grant) decimal.Decimal { return cmp.Or(g.Budget, &settings.Amount{Decimal: equal}).Decimal }
	for _, elder := range children[:len(children)-1] {
		left = decimal.Max(left.Sub(wish(elder)), decimal.Zero)
	}
	if last.Budget == nil {
		f.Budget = &settings.Amount{Decimal: decimal.Min(equal, left)}
	} else {
		f.Budget = new(f.money("budget", *last.Budget, left))
	}
	f.Tools, f.Rate = f.tools("tools", last.Tools, c.Tools), f.count("rate", last.Rate, cmp.Or(c.Rate, defaultRate))
	if last.Children != nil {
		f.Children = f.handDown(*last.Children, c)
	}
	return f, nil
}

func (c *Children) covers(category string) bool {
	return len(c.Categories) == 0 || slices.ContainsFunc(c.Categories, func(allowed string) bool { return Scope{allowed}.Covers(category) })
}

// handDown fits what the child may hand down to what it has itself.
func (f *Fitted) handDown(wish Children, above *Children) *Children {
	if above.Depth <= 1 {
		f.cut("children: its parent may have no grandchildren")
		return nil
	}
	own := Children{
		Max: f.count("children.max", wish.Max, above.Max), Depth: f.count("children.depth", cmp.Or(wish.Depth, 1), above.Depth-1),
		Tools: f.tools("children.tools", wish.Tools, f.Tools), Rate: f.count("children.rate", wish.Rate, f.Rate),
		Budget: f.money("children.budget", wish.Budget, f.Budget.Decimal),
	}
	if f.Scope.Category != "" {
		own.Categories = []string{f.Scope.Category}
	}
	if i := slices.IndexFunc(wish.Categories, func(c string) bool { return !f.Scope.Covers(c) }); i >= 0 {
		f.cut("children.categories: %q lies outside %q", wish.Categories[i], f.Scope.Category)
	} else if len(wish.Categories) > 0 {
		own.Categories = wish.Categories
	}
	return &own
}

func (f *Fitted) cut(format string, args ...any) {
	f.Cuts = append(f.Cuts, fmt.Sprintf(format, args...))
}

func (f *Fitted) count(name string, wish, most int) int {
	if wish > most {
		f.cut("%s: %d is more than the %d allowed", name, wish, most)
	}
	return min(cmp.Or(wish, most), most)
}

func (f *Fitted) money(name string, wish settings.Amount, left decimal.Decimal) settings.Amount {
	if wish.GreaterThan(left) {
		f.cut("%s: %s is more than the %s left to hand down", name, wish, left)
	}
	return settings.Amount{Decimal: decimal.Min(wish.Decimal, left)}
}

func (f *Fitted) tools(name string, wish, allowed []string) (kept []string) {
	if slices.Contains(wish, AnyTool) {
		return allowed
	}
	for _, tool := range wish {
		if lists(allowed, tool) {
			kept = append(kept, tool)
		} else {
			f.cut("%s: %q is not among those to hand down", name, tool)
		}
	}
	return kept
}
