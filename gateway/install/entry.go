package install

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A remote server's address and headers go to the gate in variables, since they
// hold secrets and other users of a machine can read a command line.
const (
	urlVariable = "SURETY_URL"
	// headerVariable begins the name of each variable that holds a header, as "Name: value".
	headerVariable = "SURETY_HEADER_"
)

// entry is the configuration of one server.
type entry struct{ object }

// String says how the server is started or reached, without the secrets of its URL.
func (e entry) String() string {
	words := append([]string{e.text("command")}, e.args()...)
	for _, address := range []string{e.text("url"), e.child("env").text(urlVariable)} {
		if u, err := url.Parse(address); address != "" && err == nil && u.Host != "" {
			words = append(words, "("+u.Host+")")
		} else if address != "" {
			words = append(words, "(a URL)")
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// list returns the arguments as they stand in the file, or nil.
func (e entry) list() *hujson.Array {
	if v := e.get("args"); v != nil {
		list, _ := v.Value.(*hujson.Array)
		return list
	}
	return nil
}

func (e entry) args() (args []string) {
	if list := e.list(); list != nil {
		for i := range list.Elements {
			args = append(args, asText(&list.Elements[i]))
		}
	}
	return args
}

// Gate is how a client is to start the gate.
type Gate struct {
	Program string   // an absolute path, since desktop programs do not have the shell's PATH
	Flags   []string // of `surety gate`
}

func (g Gate) runs(e entry) bool {
	command := e.text("command")
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	return (command == g.Program || strings.TrimSuffix(name, ".exe") == "surety") && slices.Contains(e.args(), "gate")
}

// Wrap is the Edit that puts the gate in front of a server.
func (g Gate) Wrap(e entry) (skipped string) {
	command := e.text("command")
	_, missing := os.Stat(command)
	switch sandbox := e.get("sandboxEnabled"); {
	case g.runs(e) && missing != nil && strings.ContainsAny(command, `/\`) && !strings.Contains(command, "$"):
		e.get("command").Value = hujson.String(g.Program) // the program has moved
	case g.runs(e):
		return "it has the gate already"
	case command == "":
		return g.wrapRemote(e)
	case e.get("args") != nil && e.list() == nil:
		return `its "args" is not a list`
	case missing != nil && strings.Contains(command, " ") && e.args() == nil:
		return `its "command" holds arguments: move them to "args"`
	case sandbox != nil && sandbox.Value.Kind() == 't':
		return "it runs in the client's sandbox, where the gate cannot reach its data folder"
	default:
		original := e.get("command").Value
		e.start(g, hujson.String("--"), original)
	}
	return ""
}

// start makes the gate the entry's command, with words between its flags and the present arguments.
func (e entry) start(g Gate, words ...hujson.ValueTrimmed) {
	e.get("command").Value = hujson.String(g.Program)
	if e.list() == nil {
		e.insert(e.index("command")+1, "args", &hujson.Array{})
	}
	list := e.list()
	first, space := hujson.Extra(nil), hujson.Extra(" ")
	if len(list.Elements) > 0 {
		before := &list.Elements[0].BeforeExtra
		if first = indent(*before); len(first) > 0 {
			space = first
		} else {
			*before = slices.Concat(space, *before)
		}
	}
	added := []hujson.Value{{BeforeExtra: first, Value: hujson.String("gate")}}
	for _, flag := range g.Flags {
		added = append(added, hujson.Value{BeforeExtra: space, Value: hujson.String(flag)})
	}
	for _, word := range words {
		added = append(added, hujson.Value{BeforeExtra: space, Value: word})
	}
	list.Elements = append(added, list.Elements...)
}

// wrapRemote turns a URL into a command. Each member keeps its place, and so its comments.
func (g Gate) wrapRemote(e entry) (skipped string) {
	address, kind := e.text("url"), e.text("type")
	switch {
	case address == "":
		return `it has neither "command" nor "url"`
	case kind == "" && strings.HasSuffix(strings.TrimRight(address, "/"), "/sse"), kind != "" && kind != "http" && kind != "streamable-http":
		return "the gate speaks stdio and Streamable HTTP, and this is another transport"
	}
	for _, name := range []string{"oauth", "auth", "headersHelper", "command", "args", "env"} {
		if e.get(name) != nil {
			return fmt.Sprintf("its %q cannot be carried over: see `surety gate --help` to set it up by hand", name)
		}
	}
	if v := e.get("headers"); v == nil {
		e.insert(e.index("url")+1, "headers", &hujson.Object{})
	} else if v.Value.Kind() != '{' {
		return `its "headers" is not an object`
	}
	env := e.child("headers")
	for _, value := range env.all() {
		if value.Value.Kind() != '"' {
			return "one of its headers is not a string"
		}
	}
	for i := range env.Members {
		m := &env.Members[i]
		m.Value.Value = hujson.String(asText(&m.Name) + ": " + asText(&m.Value))
		m.Name.Value = hujson.String(fmt.Sprint(headerVariable, i+1))
	}
	env.insert(0, urlVariable, e.get("url").Value)
	if kind != "" {
		e.get("type").Value = hujson.String("stdio")
	}
	e.rename("headers", "env")
	e.rename("url", "command")
	e.start(g)
	return ""
}

// Unwrap is the Edit that takes the gate away from a server.
func (g Gate) Unwrap(e entry) (skipped string) {
	args := e.args()
	end := slices.Index(args, "--") + 1
	switch {
	case !g.runs(e):
		return "it has no gate"
	case e.child("env").get(urlVariable) != nil:
		e.unwrapRemote()
		return ""
	case end == 0 || end == len(args):
		return `its gate was set up by hand, without "--" before a command`
	}
	list := e.list()
	gone := list.Elements[:end+1]
	e.get("command").Value = gone[end].Value
	if end+1 == len(args) {
		e.remove("args")
		return ""
	}
	list.Elements = list.Elements[end+1:]
	before := &list.Elements[0].BeforeExtra
	if len(gone[0].BeforeExtra) == 0 && len(*before) > 0 && (*before)[0] == ' ' {
		*before = (*before)[1:]
	}
	*before = slices.Concat(comments(gone...), *before)
	return ""
}

func (e entry) unwrapRemote() {
	env := e.child("env")
	e.get("command").Value = env.get(urlVariable).Value
	e.rename("command", "url")
	e.rename("env", "headers")
	e.remove("args")
	if kind := e.get("type"); kind != nil {
		kind.Value = hujson.String("http")
	}
	// Any other variable was for the gate, and must not be sent as a header.
	for _, m := range slices.Clone(env.Members) {
		if name := asText(&m.Name); !strings.HasPrefix(name, strings.TrimSuffix(headerVariable, "_")) {
			env.remove(name)
		}
	}
	for i := range env.Members {
		m := &env.Members[i]
		name, value, _ := strings.Cut(asText(&m.Value), ":")
		m.Name.Value, m.Value.Value = hujson.String(name), hujson.String(strings.TrimPrefix(value, " "))
	}
	if len(env.Members) == 0 {
		e.remove("headers")
	}
}
