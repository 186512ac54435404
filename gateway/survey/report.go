package survey

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/natefinch/atomic"

	"github.com/surety-network/surety/trust/scan"
)

// Counts is the public result of a survey. It names no server and quotes none.
type Counts struct {
	Listed   int `json:"listed"`
	Remote   int `json:"remote"` // distinct addresses
	Surveyed int `json:"surveyed"`

	Reachable    int `json:"reachable"`
	Unauthorized int `json:"needs_authorisation"`
	Unreachable  int `json:"unreachable"`
	Skipped      int `json:"skipped"`
	HasDID       int `json:"has_did"`

	Tools   int `json:"tools"`
	Warned  int `json:"with_warnings"` // and nothing graver
	Blocked int `json:"with_blocks"`
	// Rules counts the servers that meet each of the scanner's rules.
	Rules map[string]int `json:"findings"`

	Compared int `json:"compared"` // listed now and in an earlier survey
	Changed  int `json:"changed_without_new_version"`
}

func (c *Counts) add(servers []Server) {
	count := func(n *int, is bool) {
		if is {
			*n++
		}
	}
	for _, s := range servers {
		c.Surveyed++
		c.Tools += s.Tools
		count(&c.Reachable, s.Status == Reachable)
		count(&c.Unauthorized, s.Status == Unauthorized)
		count(&c.Unreachable, s.Status == Unreachable)
		count(&c.Skipped, s.Status == Skipped)
		count(&c.HasDID, s.DID != "")
		count(&c.Warned, s.Verdict == scan.Warn)
		count(&c.Blocked, s.Verdict == scan.Block)
		count(&c.Compared, s.compared)
		count(&c.Changed, s.Changed)
		for i, f := range s.Findings {
			if !slices.ContainsFunc(s.Findings[:i], func(g scan.Finding) bool { return g.Rule == f.Rule }) {
				c.Rules[f.Rule]++
			}
		}
	}
}

type details struct {
	Servers []Server `json:"servers"`
}

// readDetails returns the servers of earlier surveys, by URL.
func readDetails(path string) (map[string]Server, error) {
	known := map[string]Server{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return known, os.MkdirAll(filepath.Dir(path), 0o700)
	} else if err != nil {
		return nil, err
	}
	var d details
	if err := json.Unmarshal(data, &d, json.RejectUnknownMembers(true)); err != nil && len(data) > 0 {
		return nil, fmt.Errorf("%s is not the details of a survey, so it is left alone: %w", path, err)
	}
	for _, s := range d.Servers {
		known[s.URL] = s
	}
	return known, nil
}

func writeDetails(path string, known map[string]Server) error {
	byName := func(a, b Server) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.URL, b.URL)) }
	data, err := json.Marshal(details{slices.SortedFunc(maps.Values(known), byName)}, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(append(data, '\n')))
}
