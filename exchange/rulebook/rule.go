// Package rulebook holds the rules that descendants propose to an agent, and
// the trial that decides which of them help and whose credit that is.
package rulebook

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/scan"
)

// Rule is a pair of CEL expressions over a task, or a sentence for a model.
type Rule struct {
	Category string `json:"category,omitzero" doc:"The tasks that it is for. Default: the child's scope."`
	If       string `json:"if,omitzero"`
	Then     string `json:"then,omitzero" doc:"An action's name, or a map of action and its arguments."`
	Text     string `json:"text,omitzero" doc:"In place of if and then: an instruction for a model."`
	// By is set by the node.
	By did.SCID `json:"by,omitzero" readOnly:"true"`
}

// Book is rules that have been compiled. Of those that apply to a task, the last decides.
type Book []*compiled

type compiled struct {
	Rule
	when, then cel.Program
}

// Compile checks rules. An error names the one at fault.
func Compile(rules []Rule) (Book, error) {
	env, err := newEnv()
	book := make(Book, len(rules))
	for i := 0; i < len(rules) && err == nil; i++ {
		if book[i], err = compile(env, rules[i]); err != nil {
			err = fmt.Errorf("rules.%d: %w", i, err)
		}
	}
	return book, err
}

// newEnv has no loops, and no function whose result is much longer than its argument.
func newEnv() (*cel.Env, error) {
	unary := func(name string, fn func(string) string) cel.EnvOption {
		return cel.Function(name, cel.MemberOverload(name, []*cel.Type{cel.StringType}, cel.StringType,
			cel.UnaryBinding(func(text ref.Val) ref.Val { return types.String(fn(string(text.(types.String)))) })))
	}
	search := func(name string, result *cel.Type, fn func(*regexp.Regexp, string) any) cel.EnvOption {
		return cel.Function(name, cel.MemberOverload(name, []*cel.Type{cel.StringType, cel.StringType}, result,
			cel.BinaryBinding(func(text, pattern ref.Val) ref.Val {
				re, err := regexp.Compile(string(pattern.(types.String)))
				if err != nil {
					return types.WrapErr(err)
				}
				return types.DefaultTypeAdapter.NativeToValue(fn(re, string(text.(types.String))))
			})))
	}
	return cel.NewEnv(
		cel.Variable("task", cel.DynType), cel.ClearMacros(), cel.Macros(cel.HasMacro),
		cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(maxSource),
		unary("lower", strings.ToLower), unary("upper", strings.ToUpper), unary("trim", strings.TrimSpace),
		search("capture", cel.ListType(cel.StringType), func(re *regexp.Regexp, text string) any { return re.FindStringSubmatch(text) }),
		search("without", cel.StringType, func(re *regexp.Regexp, text string) any { return re.ReplaceAllLiteralString(text, "") }),
	)
}

func compile(env *cel.Env, r Rule) (c *compiled, err error) {
	c = &compiled{Rule: r}
	switch {
	case (r.Text == "") == (r.If == "") || (r.If == "") != (r.Then == ""):
		return nil, errors.New("a rule has either if and then, or text")
	case r.Text != "":
		prose := Book{c}.recipe()
		return c, cmp.Or(prose.Check(), prose.Scan())
	case scan.Worst(scan.Text("then", r.Then)) == scan.Block:
		return nil, errors.New("then: it holds a hidden command")
	}
	if c.when, err = program(env, "if", r.If); err == nil {
		c.then, err = program(env, "then", r.Then)
	}
	return c, err
}

func program(env *cel.Env, name, source string) (cel.Program, error) {
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s: %s, at column %d", name, first.Message, first.Location.Column()+1)
	}
	return env.Program(tree, cel.EvalOptions(cel.OptOptimize))
}

// variables returns what expressions see of a task.
func variables(input jsontext.Value) map[string]any {
	var task any
	_ = json.Unmarshal(input, &task) // no rule applies to what is not JSON
	return map[string]any{"task": task}
}

// answer returns nil unless the rule applies. One that cannot be worked out does not.
func (c *compiled) answer(variables map[string]any) *pack.Answer {
	if c.when == nil {
		return nil
	}
	if holds, _, _ := c.when.Eval(variables); holds != types.True {
		return nil
	}
	value, _, err := c.then.Eval(variables)
	if err != nil {
		return nil
	}
	data, err := json.Marshal(native(value))
	if err != nil {
		return nil
	}
	return new(pack.ParseAnswer(string(data)))
}

func native(value ref.Val) any {
	members, isMap := value.(traits.Mapper)
	if !isMap {
		return value.Value()
	}
	object := map[string]any{}
	for names := members.Iterator(); names.HasNext() == types.True; {
		name := names.Next()
		object[fmt.Sprint(name.Value())] = native(members.Get(name))
	}
	return object
}

// Answer returns what the book's expressions decide on a task, or nil if they leave it to the agent.
func (b Book) Answer(input jsontext.Value) *pack.Answer {
	task := variables(input)
	return b.decide(func(c *compiled) *pack.Answer { return c.answer(task) })
}

func (b Book) decide(ask func(*compiled) *pack.Answer) (answer *pack.Answer) {
	for i := len(b) - 1; i >= 0 && answer == nil; i-- {
		answer = ask(b[i])
	}
	return answer
}

// recipe returns the book's prose, as it is handed to a model.
func (b Book) recipe() recipe.Recipe {
	var lines []string
	for _, c := range b {
		if c.Text != "" && c.Category != "" {
			lines = append(lines, "For "+c.Category+" tasks: "+c.Text)
		} else if c.Text != "" {
			lines = append(lines, c.Text)
		}
	}
	return recipe.Recipe{Technique: recipe.Objective, Text: strings.Join(lines, "\n")}
}
