package mandate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/surety-network/surety/trust/settings"
)

// Rules are terms that have been checked, with their expressions compiled. They never change.
type Rules struct {
	Terms
	programs map[string]cel.Program // by source
	names    names
	checks   map[string]bool
	// whole says that some expression reads args other than by a member's name.
	whole bool
}

// The variables of every expression, beside the facts.
const (
	varArgs = "args"
	varNow  = "now"
)

// Parse reads and compiles the terms in an owner's file, which is YAML or JSON.
func Parse(file []byte) (*Rules, error) {
	terms := Defaults()
	if err := settings.Unmarshal(file, &terms); err != nil {
		return nil, err
	}
	return compile(terms)
}

// compile checks terms. An error names the setting at fault.
func compile(t Terms) (*Rules, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	options := []cel.EnvOption{
		cel.Variable(varArgs, cel.MapType(cel.StringType, cel.DynType)), cel.Variable(varNow, cel.TimestampType),
		cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(maxSource), cel.OptionalTypes(),
	}
	word := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	for name, fact := range t.Facts {
		if !word.MatchString(name) || name == varArgs || name == varNow || fact.Tool == "" {
			return nil, fmt.Errorf("facts.%s: a fact needs a tool, and a name of letters, digits and _ other than args and now", name)
		}
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	c := compiler{env: env, Rules: &Rules{Terms: t, programs: map[string]cel.Program{}, names: names{}, checks: map[string]bool{}}}
	for _, name := range slices.Sorted(maps.Keys(t.Facts)) {
		for argument, source := range t.Facts[name].Arguments {
			c.add("facts."+name+".arguments."+argument, source, nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Tools)) {
		c.tool("tools."+name+".", t.Tools[name])
	}
	return c.Rules, c.err
}

// IsCheck reports whether some tool names a read among its checks.
func (r *Rules) IsCheck(tool string) bool { return r.checks[tool] }

// compiler keeps the first error.
type compiler struct {
	*Rules
	env *cel.Env
	err error
}

func (c *compiler) tool(where string, tool Tool) {
	if a := tool.Amount; a != nil {
		for name := range strings.SplitSeq(a.Argument+"."+a.CurrencyArgument, ".") {
			c.know(name)
		}
	}
	for _, check := range tool.Checks {
		c.checks[check] = true
	}
	if tool.Key != "" {
		c.add(where+"key", tool.Key, nil)
	}
	for name, limit := range tool.Caps {
		c.add(where+"caps."+name+".key", cmp.Or(limit.Key, tool.Key), nil)
		c.add(where+"caps."+name+".max", string(limit.Max), nil)
		if limit.Spent != "" {
			c.add(where+"caps."+name+".spent", string(limit.Spent), nil)
		}
		if len(name) > maxName || limit.Spent != "" && limit.Period > 0 {
			c.fail(where+"caps."+name, errors.New("a cap has a short name, and either spent or a period"))
		}
	}
	for kind, conditions := range map[string][]Condition{"ask": tool.Ask, "refuse": tool.Refuse} {
		for i, condition := range conditions {
			c.add(fmt.Sprintf("%s%s.%d.if", where, kind, i), condition.If, cel.BoolType)
			if len(condition.Because) > maxName {
				c.fail(fmt.Sprintf("%s%s.%d.because", where, kind, i), fmt.Errorf("want at most %d bytes", maxName))
			}
		}
	}
}

func (c *compiler) fail(where string, err error) {
	c.err = cmp.Or(c.err, fmt.Errorf("%s: %w", where, err))
}

// add compiles an expression whose value must have a type, unless that is nil.
func (c *compiler) add(where, source string, want *cel.Type) {
	if source == "" {
		c.fail(where, errors.New("want an expression, such as args.order"))
		return
	}
	tree, issues := c.env.Compile(source)
	if err := issues.Err(); err != nil {
		first := issues.Errors()[0]
		hint := ""
		if strings.Contains(first.Message, "undeclared reference") {
			hint = "; an argument is written args.NAME, and a fact is declared under facts"
		}
		c.fail(where, fmt.Errorf("%s, at column %d of %q%s", first.Message, first.Location.Column()+1, source, hint))
		return
	}
	if is := tree.OutputType(); want != nil && !is.IsExactType(want) && !is.IsExactType(cel.DynType) {
		c.fail(where, fmt.Errorf("want a %s, and %q is a %s", want, source, is))
	}
	// Without a loop, an expression's work is linear in what it reads, and needs no meter.
	var options []cel.ProgramOption
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.AllMatcher()) {
		switch parent, nested := e.Parent(); e.Kind() {
		case ast.SelectKind:
			c.know(e.AsSelect().FieldName())
		case ast.LiteralKind:
			if name, ok := e.AsLiteral().Value().(string); ok && nested && parent.Kind() == ast.CallKind && namesMember(parent.AsCall().FunctionName()) {
				c.know(name)
			}
		case ast.IdentKind:
			c.whole = c.whole || e.AsIdent() == varArgs && (!nested || parent.Kind() != ast.SelectKind)
		case ast.ComprehensionKind:
			options = []cel.ProgramOption{cel.CostLimit(maxCost)}
		}
	}
	program, err := c.env.Program(tree, append(options, cel.EvalOptions(cel.OptOptimize))...)
	if c.programs[source] = program; err != nil {
		c.fail(where, err)
	}
}

func namesMember(function string) bool {
	return slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect, operators.In}, function)
}

func (c *compiler) know(name string) {
	if key := fold(name); !slices.Contains(c.names[key], name) {
		c.names[key] = append(c.names[key], name)
	}
}
