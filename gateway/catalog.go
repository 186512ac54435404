package gateway

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/trust/scan"
)

// judged is one definition from a list, with the scanner's word on it. One that
// is malformed has no name.
type judged struct {
	Tool
	raw      jsontext.Value
	findings []scan.Finding
}

// catalog is a session's tools at one moment. Only offered ever changes.
type catalog struct {
	tools     map[string]judged
	at        time.Time
	changes   int64    // how many the server had announced before it was read
	unsettled []string // tools that changed in this session
	offered   atomic.Bool
}

// judge scans a list. Known names the server's tools on other pages.
func (g *Guard) judge(list []jsontext.Value, known []string) []judged {
	if last := g.judged.Load(); last != nil && slices.EqualFunc(*last, list, func(j judged, raw jsontext.Value) bool { return bytes.Equal(j.raw, raw) }) {
		return *last
	}
	tools := make([]scan.Tool, len(list))
	for i, raw := range list {
		var err error
		if tools[i], err = scan.ParseTool(raw); err != nil {
			g.Log.Warn("hid a tool that cannot be read", "err", err)
		}
		known = append(known, tools[i].Name)
	}
	all := make([]judged, len(list))
	for i, tool := range tools {
		if all[i].raw = list[i].Clone(); tool.Name != "" {
			report := scan.Judge(tool, known)
			all[i].Tool = Tool{Name: tool.Name, Fingerprint: tool.Fingerprint(), Class: report.Class, Poison: poison(report.Findings)}
			all[i].findings = report.Findings
		}
	}
	g.judged.Store(&all)
	return all
}

// poison returns the rule of the first finding that blocks, or "".
func poison(findings []scan.Finding) string {
	if i := slices.IndexFunc(findings, func(f scan.Finding) bool { return f.Verdict == scan.Block }); i >= 0 {
		return findings[i].Rule
	}
	return ""
}

// fresh returns the session's catalog if it can be believed, or else nil.
func (s *session) fresh(now time.Time) *catalog {
	if c := s.catalog.Load(); c != nil && c.changes == s.changes.Load() && now.Sub(c.at) < listAge {
		return c
	}
	return nil
}

// refresh returns a fresh catalog. It also lists again for a tool that it does
// not know, which a server may have added without a word.
func (s *session) refresh(ctx context.Context, tool string) (*catalog, error) {
	asked := time.Now()
	if c := s.fresh(asked); c != nil && c.tools[tool].Name == tool {
		return c, nil
	}
	select {
	case s.listing <- struct{}{}:
		defer func() { <-s.listing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c := s.fresh(asked); c != nil && (c.tools[tool].Name == tool || c.at.After(asked)) {
		return c, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	changes := s.changes.Load()
	list, err := s.upstream.tools(ctx)
	if old := s.catalog.Load(); err != nil && old != nil && old.changes == changes {
		return old, nil // merely old: a busy server must not fail the call
	} else if err != nil {
		return nil, err
	}
	c, _ := s.learn(list, true, changes)
	return c, nil
}

// learn takes in a whole list, or a page that the client was sent.
func (s *session) learn(list []jsontext.Value, whole bool, changes int64) (*catalog, []judged) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, old := &catalog{tools: map[string]judged{}, at: time.Now(), changes: changes}, s.catalog.Load()
	if old != nil && !whole {
		c.tools, c.at, c.changes = maps.Clone(old.tools), old.at, old.changes
	}
	if old != nil && !old.offered.Load() {
		c.unsettled = slices.Clone(old.unsettled)
	}
	page := s.judge(list, slices.Collect(maps.Keys(c.tools)))
	for _, j := range slices.Backward(page) { // of two tools with one name, the first counts
		if j.Name != "" {
			c.tools[j.Name] = j
		}
	}
	for name, j := range c.tools {
		// Servers add tools as they go, and those just wait for review, unless poisoned.
		was, seen := s.seen[name]
		if seen && was != j.Fingerprint || !seen && old != nil && j.Poison != "" {
			c.unsettled = append(c.unsettled, name)
		}
		s.seen[name] = j.Fingerprint
	}
	if len(s.seen) > len(c.tools)+maxFormer {
		maps.DeleteFunc(s.seen, func(name, _ string) bool { return c.tools[name].Name == "" })
	}
	same := func(a, b judged) bool { return a.Fingerprint == b.Fingerprint }
	c.offered.Store(old != nil && old.offered.Load() && maps.EqualFunc(old.tools, c.tools, same))
	s.catalog.Store(c)
	return c, page
}

// unoffered reports whether the node has yet to see c, or has forgotten the server.
func (s *session) unoffered(c *catalog) bool {
	return !c.offered.Load() || len(c.tools) > 0 && len(s.server.Load().Tools) == 0
}

// offer has the node hold a catalog against the pins.
func (s *session) offer(ctx context.Context, c *catalog) error {
	if !s.unoffered(c) {
		return nil
	}
	l := pins.Listing{Tools: map[string]pins.Definition{}, Suspects: map[string]pins.Suspect{}, Unsettled: c.unsettled}
	for name, j := range c.tools {
		l.Tools[name] = pins.Definition{Fingerprint: j.Fingerprint, Class: j.Class, Raw: j.raw}
		if len(j.findings) > 0 {
			l.Suspects[name] = pins.Suspect{Fingerprint: j.Fingerprint, Findings: j.findings}
		}
	}
	err := s.report(ctx, l)
	if err == nil {
		c.offered.Store(true)
	}
	return err
}

func (g *Guard) report(ctx context.Context, l pins.Listing) error {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	if err := g.attach(ctx); err != nil {
		return err
	}
	news, err := g.Node.Offer(ctx, l)
	g.hear(news)
	return err
}

// shown returns the definition that the client gets for a tool, or nil to hide
// it. A tool that has changed is listed as it was pinned: the model never reads
// words that nobody reviewed, and its call is refused with the way to accept them.
func (g *Guard) shown(j judged, grant *Grant) jsontext.Value {
	q := newInquiry(g.current(), Call{Tool: j.Tool, Grant: grant}, g.server.Load(), time.Time{})
	q.check()
	if q.refusal == nil || q.refusal.check == checkFreeze || q.observed() {
		return j.raw
	}
	if pinned := q.server.Tools[j.Name].Pinned; q.refusal.check == checkPin && pinned.Raw != nil {
		return g.shown(g.judgePinned(pinned), grant)
	}
	return nil
}

// judgePinned scans a pinned definition, which may have been poisoned from the start.
func (g *Guard) judgePinned(d pins.Definition) judged {
	tool, err := scan.ParseTool(d.Raw)
	if err != nil {
		return judged{}
	}
	findings := scan.Judge(tool, slices.Collect(maps.Keys(g.server.Load().Tools))).Findings
	return judged{Tool: Tool{Name: tool.Name, Fingerprint: d.Fingerprint, Class: d.Class, Poison: poison(findings)}, raw: d.Raw}
}

// view identifies the tools that the client would be shown now.
func (s *session) view(c *catalog) string {
	var view strings.Builder
	grant := s.grant()
	for _, name := range slices.Sorted(maps.Keys(c.tools)) {
		j := c.tools[name]
		raw := s.shown(j, grant)
		fmt.Fprint(&view, raw != nil, bytes.Equal(raw, j.raw))
	}
	return view.String()
}

// listTools filters the server's answer to a client's tools/list.
func (s *session) listTools(ctx context.Context, request, response *mcp.Message, changes int64) (*mcp.Message, error) {
	list := slices.Collect(mcp.Elements(mcp.Get(response.Result, "tools")))
	whole := mcp.Get(request.Params, "cursor").Kind() != '"' && mcp.Get(response.Result, "nextCursor").Kind() != '"'
	if !whole { // pins cover every page
		if _, err := s.refresh(ctx, ""); err != nil {
			return nil, err
		}
	}
	c, page := s.learn(list, whole, changes)
	if err := s.offer(ctx, c); err != nil {
		s.Log.Warn("the tools are listed without their pins", "err", err)
	}
	var kept []jsontext.Value
	grant := s.grant()
	for _, j := range page {
		raw := s.shown(j, grant)
		if raw == nil && j.Poison != "" && grant.covers(j.Name) {
			s.announceHidden(j.Name, j.findings)
		}
		if raw != nil && (j.Fingerprint == c.tools[j.Name].Fingerprint || s.current().policy.Observe) {
			kept = append(kept, raw)
		}
	}
	s.viewed.Store(new(s.view(c)))
	return withList(response, "tools", list, kept), nil
}

// withList returns a response with kept in place of list. What was filtered for
// one caller at one moment is not to be cached.
func withList(response *mcp.Message, key string, list, kept []jsontext.Value) *mcp.Message {
	if slices.EqualFunc(list, kept, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) }) {
		return response
	}
	response = response.With(mcp.Array(kept), "result", key)
	if mcp.Get(response.Result, "ttlMs") != nil {
		response = response.With(mcp.Encode(0), "result", "ttlMs").With(mcp.Encode("private"), "result", "cacheScope")
	}
	return response
}

// tend offers again what the node missed, and tells the client if a review, the
// policy or a grant has changed what it may see.
func (s *session) tend(changed bool) {
	c := s.catalog.Load()
	if c == nil {
		return
	}
	if s.unoffered(c) && time.Since(c.at) > tick {
		s.spawnOnce("offer", func(ctx context.Context) {
			if s.offer(ctx, c) != nil {
				pause(ctx, longPoll/10)
			}
		})
	}
	if viewed := s.viewed.Load(); changed && viewed != nil {
		if view := s.view(c); view != *viewed && s.viewed.CompareAndSwap(viewed, &view) {
			s.client.Notify(mcp.MethodToolsChanged, nil)
		}
	}
}
