// Package install puts the gate in front of the MCP servers that a client is
// configured with, and takes it away again. It changes those entries alone:
// comments, spacing and all other settings keep their bytes.
package install

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Config is one configuration file.
type Config struct {
	Client string `json:"client,omitzero"`
	Path   string `json:"path"`
	// Shared is set for a project's file, which is usually committed.
	Shared bool `json:"shared,omitzero"`
}

// Clients names the clients whose files Find knows.
func Clients() []string { return []string{"claude-desktop", "claude-code", "cursor", "vscode"} }

// Find returns the files that exist for some clients, or for all: the user's
// own, and those of the project in the working directory.
func Find(clients []string) ([]Config, error) {
	for _, client := range clients {
		if !slices.Contains(Clients(), client) {
			return nil, fmt.Errorf("unknown client %q: use one of %s", client, strings.Join(Clients(), ", "))
		}
	}
	all, err := candidates()
	var found []Config
	var seen []os.FileInfo
	for _, c := range all {
		info, err := os.Stat(c.Path)
		if err != nil || len(clients) > 0 && !slices.Contains(clients, c.Client) {
			continue
		}
		if !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			found, seen = append(found, c), append(seen, info)
		}
	}
	return found, err
}

func candidates() (all []Config, err error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	settings, err := os.UserConfigDir()
	if err != nil {
		return nil, err
	}
	add := func(client string, path ...string) {
		all = append(all, Config{Client: client, Path: filepath.Join(path...)})
	}
	folders := func(parent, prefix string) (paths []string) {
		entries, _ := os.ReadDir(parent) // most do not exist
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), prefix) {
				paths = append(paths, filepath.Join(parent, e.Name()))
			}
		}
		return paths
	}

	add("claude-desktop", settings, "Claude", "claude_desktop_config.json")
	if local := os.Getenv("LOCALAPPDATA"); local != "" { // as a Windows package, it has a private copy
		for _, folder := range folders(filepath.Join(local, "Packages"), "Claude_") {
			add("claude-desktop", folder, "LocalCache", "Roaming", "Claude", "claude_desktop_config.json")
		}
	}
	add("claude-code", cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
	add("cursor", home, ".cursor", "mcp.json")
	for _, edition := range []string{"Code", "Code - Insiders", "VSCodium"} {
		user := filepath.Join(settings, edition, "User")
		add("vscode", user, "mcp.json")
		add("vscode", user, "settings.json")
		for _, profile := range folders(filepath.Join(user, "profiles"), "") {
			add("vscode", profile, "mcp.json")
		}
	}
	add("vscode", cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(home, ".copilot")), "mcp-config.json")
	return append(all,
		Config{"claude-code", ".mcp.json", true},
		Config{"cursor", filepath.Join(".cursor", "mcp.json"), true},
		Config{"vscode", filepath.Join(".vscode", "mcp.json"), true},
	), nil
}
