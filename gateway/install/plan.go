package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"
	"github.com/tailscale/hujson"
)

// Plan is what is to change in one file.
type Plan struct {
	Config
	Servers []Change `json:"servers"`
	// Problem says why the file is left as it is.
	Problem string `json:"problem,omitzero"`
	// Backup is the copy that Apply made.
	Backup string `json:"backup,omitzero"`

	before, after []byte
}

// Change is what happens to one server's entry.
type Change struct {
	Name string `json:"name"`
	// Before and After say how the server is started or reached. They show no header or variable.
	Before string `json:"before"`
	After  string `json:"after,omitzero"`
	// Skipped says why the entry stays as it is.
	Skipped string `json:"skipped,omitzero"`
}

// An Edit changes one server's entry, or returns why it does not.
type Edit func(entry) (skipped string)

// Prepare reads a file and works out what an edit makes of it.
func Prepare(c Config, edit Edit) *Plan {
	p := &Plan{Config: c}
	var err error
	if p.before, err = read(c.Path); err == nil {
		p.after, p.Servers, err = rewrite(p.before, edit)
	}
	if err != nil {
		p.Problem = err.Error()
	}
	return p
}

// Changes reports whether there is anything to apply.
func (p *Plan) Changes() bool { return p.Problem == "" && !bytes.Equal(p.before, p.after) }

// Apply leaves a backup beside the file and replaces it in one step. If it cannot, it sets Problem.
func (p *Plan) Apply() {
	if !p.Changes() {
		return
	}
	if err := p.write(); err != nil {
		p.Problem = err.Error()
	}
}

func (p *Plan) write() error {
	target, err := filepath.EvalSymlinks(p.Path) // a link into a dotfiles folder stays a link
	if err != nil {
		return err
	}
	if now, err := read(target); err != nil || !bytes.Equal(now, p.before) {
		return errors.Join(err, errors.New("the file has changed meanwhile: run the command again"))
	}
	backup, err := os.CreateTemp(filepath.Dir(p.Path), filepath.Base(p.Path)+time.Now().Format(".20060102-150405")+"-*.bak")
	if err != nil {
		return err
	}
	_, err = backup.Write(p.before)
	if err = errors.Join(err, backup.Sync(), backup.Close()); err != nil {
		return errors.Join(err, os.Remove(backup.Name()))
	}
	p.Backup = backup.Name()
	return atomic.WriteFile(target, bytes.NewReader(p.after))
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("the file is over the limit of %d MiB", maxFile>>20)
	}
	return data, err
}

// rewrite edits every server in the text of a configuration.
func rewrite(data []byte, edit Edit) (out []byte, changes []Change, err error) {
	text, _ := bytes.CutPrefix(data, []byte("\ufeff"))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return data, nil, nil
	case bytes.IndexByte(text, 0) >= 0:
		return nil, nil, errors.New("the file is not UTF-8, perhaps UTF-16: save it as UTF-8")
	case depth(text) > maxDepth:
		return nil, nil, fmt.Errorf("the file nests more than %d deep", maxDepth)
	}
	// The parser wants a comment on the last line to end.
	root, err := hujson.Parse(append(bytes.Clone(text), '\n'))
	if err != nil {
		return nil, nil, fmt.Errorf("the file is not JSON: %w", err)
	}
	for _, list := range serverLists(asObject(&root)) {
		for name, value := range list.all() {
			e := entry{asObject(value)}
			change := Change{Name: name, Before: e.String()}
			if change.Skipped = edit(e); change.Skipped == "" {
				change.After = e.String()
			}
			changes = append(changes, change)
		}
	}
	packed := root.Pack()
	return append(bytes.Clone(data[:len(data)-len(text)]), packed[:len(packed)-1]...), changes, nil
}

// depth bounds the nesting of a text from above, to keep the parser's recursion short.
func depth(text []byte) (deepest int) {
	level, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"' || c == '\n' && quoted:
			quoted = !quoted
		case !quoted && (c == '[' || c == '{'):
			level++
			deepest = max(deepest, level)
		case !quoted && (c == ']' || c == '}'):
			level--
		}
	}
	return deepest
}

// serverLists returns the objects in which any of the clients lists servers.
func serverLists(root object) []object {
	lists := []object{root.child("mcpServers"), root.child("servers"), root.child("mcp").child("servers"), root.child("mcp.servers")}
	for _, project := range root.child("projects").all() {
		lists = append(lists, asObject(project).child("mcpServers"))
	}
	return lists
}
