package gateway

import (
	"bytes"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// Places are the files through which an agent could lift its own limits. To
// name one in a call takes a person's word. This stops an agent that is told to
// reach for them; it is no sandbox against one that hides the name.
type Places struct {
	paths     []string // absolute, as given and with links resolved
	spellings []string // of those paths within a text: lower case, forward slashes
	bases     [][]byte // in lower case; every spelling holds one
	roots     []string // the folders against which the server may resolve a relative path
	home      string
}

// NewPlaces guards paths from a server that is started by command, if by any.
func NewPlaces(command []string, paths ...string) Places {
	var p Places
	p.home, _ = os.UserHomeDir() // without one, no path is spelled from it
	for _, name := range paths {
		if abs, err := filepath.Abs(name); name != "" && err == nil {
			p.paths = append(p.paths, abs, resolve(abs))
		}
	}
	p.paths = slices.Compact(p.paths)
	p.spellings = []string{"$surety_dir", "${surety_dir}", "%surety_dir%"}
	p.bases = [][]byte{[]byte("surety_dir")}
	for _, abs := range p.paths {
		p.spellings, p.bases = append(p.spellings, spell(abs)), append(p.bases, []byte(strings.ToLower(filepath.Base(abs))))
		rel, err := filepath.Rel(p.home, abs)
		if err != nil || !filepath.IsLocal(rel) {
			continue
		}
		if rel = spell(rel); strings.Contains(rel, "/") { // telling enough by itself
			p.spellings = append(p.spellings, rel)
		}
		for _, home := range []string{"~", "$home", "${home}", "%userprofile%"} {
			p.spellings = append(p.spellings, home+"/"+rel)
		}
	}
	for _, arg := range append([]string{"."}, command...) {
		if info, err := os.Stat(arg); err == nil && info.IsDir() {
			root, _ := filepath.Abs(arg)
			p.roots = append(p.roots, root)
		}
	}
	return p
}

var (
	// unquoter takes off what shells and Windows put on a path.
	unquoter = strings.NewReplacer(`\ `, " ", `\`, "/", `"`, "", `'`, "")
	// ownCommand matches the commands that answer for the owner, grade an agent, or copy out keys and hidden tasks.
	ownCommand = regexp.MustCompile(`surety(\.exe)?["']?\s+(args\s+|--\S+\s+(\S+\s+)?)*` +
		`(advice|agent|allow|approvals|backup|block|child|console|exam|expose|gate|install|introduce|job|key|leave|mandate|node|` +
		`outcome|pack|privacy|reinstate|restore|revoke|rules|suspend|tools|uninstall|warn)\s`)
)

func spell(text string) string { return strings.ToLower(unquoter.Replace(text)) }

// named reports whether any string in args names one of the places.
func (p *Places) named(args jsontext.Value) bool {
	lookups := 0
	for raw := range mcp.Strings(args) {
		if !p.mayName(raw) {
			continue
		}
		text := string(raw)
		if decoded, err := url.PathUnescape(text); err == nil && decoded != text && p.spelled(decoded) || p.spelled(text) {
			return true
		}
		if text = strings.TrimPrefix(text, "file://"); len(text) <= maxPath && !strings.Contains(text, "\n") && !strings.Contains(text, "://") {
			if lookups++; p.leadsIn(text, lookups <= maxPaths) {
				return true
			}
		}
	}
	return false
}

// mayName spares most strings the closer look. One that could be a path gets it
// if it has a separator, and a longer one only if it holds the last part of a name.
func (p *Places) mayName(text []byte) bool {
	if len(text) <= maxPath {
		return bytes.ContainsAny(text, `/\%$`) || slices.ContainsFunc(p.bases, func(base []byte) bool { return bytes.EqualFold(text, base) })
	}
	text = bytes.ToLower(text)
	return slices.ContainsFunc(p.bases, func(base []byte) bool { return bytes.Contains(text, base) })
}

// spelled reports whether text, which may be a command or prose, holds a place's name.
func (p *Places) spelled(text string) bool {
	text = spell(text)
	clean := path.Clean(text)
	return slices.ContainsFunc(p.spellings, func(name string) bool {
		return holds(text, name) || clean != text && holds(clean, name)
	})
}

// holds reports whether name stands in text other than as the start of a longer name.
func holds(text, name string) bool {
	for {
		_, after, found := strings.Cut(text, name)
		if !found || after == "" || !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789_-", rune(after[0])) {
			return found
		}
		text = after
	}
}

// leadsIn reports whether text, taken as one path, ends in a place.
func (p *Places) leadsIn(text string, onDisk bool) bool {
	roots := p.roots
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		text, roots = rest, []string{p.home}
	} else if filepath.IsAbs(text) {
		roots = []string{""}
	}
	for _, root := range roots {
		target := filepath.Join(root, text)
		if p.contain(target) || onDisk && p.contain(resolve(target)) {
			return true
		}
	}
	return false
}

func (p *Places) contain(target string) bool {
	return slices.ContainsFunc(p.paths, func(abs string) bool {
		return len(target) >= len(abs) && strings.EqualFold(target[:len(abs)], abs) &&
			(len(target) == len(abs) || os.IsPathSeparator(target[len(abs)]))
	})
}

// resolve follows the links in a path whose last part need not exist.
func resolve(abs string) string {
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		return target
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(abs)); err == nil {
		return filepath.Join(dir, filepath.Base(abs))
	}
	return abs
}

// runsSurety reports whether args hold a command line, in one string or spread
// over several, that would answer for the owner.
func runsSurety(args jsontext.Value) bool {
	var line []byte
	for text := range mcp.Strings(args) {
		line = append(append(line, text...), ' ')
	}
	return ownCommand.Match(line)
}
