package pins

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// launcher matches the programs that only start the one that matters.
	launcher = regexp.MustCompile(`^(npx|bunx|pnpx|uvx|pipx|uv|node|bun|deno|tsx|python[0-9.]*|py|ruby|cmd|sh|bash)$`)
	// version matches the version in a package's name, as npx and uvx take it.
	version = regexp.MustCompile(`\b(@|==)(latest|next|[v^~]?[0-9][\w.+-]*)$`)
	unsafe  = regexp.MustCompile(`[^A-Za-z0-9_.]+`)
)

// CommandName returns the name under which the server that a command starts is
// pinned. It is the same from any folder and for any version of a package, and
// shows no argument but the program's own name, since arguments hold secrets.
func CommandName(command []string) string {
	command = slices.Clone(command)
	label := ""
	for i, arg := range command {
		if strings.HasPrefix(arg, "-") || arg == "/c" || arg == "run" {
			continue
		}
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			command[i], _ = filepath.Abs(arg)
		} else {
			command[i] = version.ReplaceAllString(arg, "")
		}
		if strings.ContainsAny(filepath.Base(arg), " =") {
			break // a script or a setting, not a name
		}
		label = filepath.Base(command[i])
		if label = strings.TrimSuffix(label, filepath.Ext(label)); !launcher.MatchString(label) {
			break
		}
	}
	return name(label, strings.Join(command, "\x00"))
}

// URLName returns the name under which the server at a URL is pinned.
func URLName(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return name("", address)
	}
	return name(u.Hostname(), address)
}

// ValidName reports whether a name that the owner chose can stand, as it is, in
// the commands that messages suggest.
func ValidName(name string) bool {
	return name != "" && name == Label(name)
}

// Label returns text with nothing that a shell or a notification would interpret.
func Label(text string) string {
	text = strings.TrimLeft(unsafe.ReplaceAllString(text, "-"), "-")
	return text[:min(len(text), 64)]
}

func name(label, identity string) string {
	if label = Label(label); label == "" {
		label = "server"
	}
	return fmt.Sprintf("%.40s-%.4x", label, sha256.Sum256([]byte(identity)))
}
