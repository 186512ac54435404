package privacy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/trust/scan"
	"github.com/surety-network/surety/trust/settings"
)

// Policy is the privacy section of a gate's policy. The zero Policy holds where there is none.
type Policy struct {
	// User names the one of Users for whom the owner's own gate works.
	User       string               `json:"user,omitzero"`
	Users      map[string]Member    `json:"users,omitempty"`
	Agents     map[string]Member    `json:"agents,omitempty"` // by id or DID
	Recipients map[string]Recipient `json:"recipients,omitempty"`
	// Sources gives the category of what each tool reads.
	Sources    map[string]Category   `json:"sources,omitempty"`
	Tools      map[string]Tool       `json:"tools,omitempty"`
	Categories map[Category]Stricter `json:"categories,omitempty"`
	// Canaries are honeytokens of the owner's own making.
	Canaries []string `json:"canaries,omitempty"`

	WindowMinutes float64          `json:"window_minutes,omitzero"`
	ProbeToFreeze int              `json:"probe_to_freeze,omitzero"`
	Delay         settings.Seconds `json:"delay_irreversible_seconds,omitzero"`
}

// Member is a person or an agent.
type Member struct {
	Clearance int `json:"clearance"`
	// TokenHash, if set, must come with any claim to speak for this person.
	TokenHash string `json:"token_hash,omitzero"`
	// Profiles is Xonta's, and has no effect.
	Profiles []string `json:"profiles,omitempty"`
}

// Recipient is an address or a channel.
type Recipient struct {
	Audience Audience `json:"audience,omitzero"`
	// Clearance is Public by default for the outside, and Work for any other.
	Clearance *int `json:"clearance,omitzero"`
	// SpacesOf names the members whose own space it is.
	SpacesOf []string `json:"spaces_of,omitempty"`
}

// Tool describes a tool that sends.
type Tool struct {
	RecipientArg  string `json:"recipient_arg,omitzero"`
	Reversibility string `json:"reversibility,omitzero"`
	// AllowSecrets lets keys and passwords through, for a tool whose job they are.
	AllowSecrets bool `json:"allow_secrets,omitzero"`
	// ContentArgs is Xonta's, and has no effect: every argument is content.
	ContentArgs []string `json:"content_args,omitempty"`
}

// Irreversible reports whether a send cannot be taken back, as holds unless the owner says otherwise.
func (t Tool) Irreversible() bool { return t.Reversibility == "" || t.Reversibility == "irreversible" }

// Stricter tightens the rules of a category. A looser figure has no effect.
type Stricter struct {
	PerHour    *int     `json:"actions_per_period,omitzero"`
	Widest     Audience `json:"max_audience,omitzero"`
	HumanOnly  bool     `json:"human_only,omitzero"`
	Mismatches int      `json:"mismatch_to_freeze,omitzero"`
}

// Governs reports whether the policy says who may know what, and so wants every send judged by the levels.
func (p *Policy) Governs() bool {
	for _, t := range p.Tools {
		if t.RecipientArg != "" || t.ContentArgs != nil {
			return true
		}
	}
	return len(p.Users)+len(p.Agents)+len(p.Recipients)+len(p.Sources)+len(p.Categories) > 0
}

// Fetches reports whether a tool has one of the usual names of a read that requests any URL.
func Fetches(tool string) bool {
	return slices.ContainsFunc([]string{
		"fetch", "fetch_url", "fetchurl", "fetch_html", "fetch_markdown", "fetch_json", "fetch_content",
		"web_fetch", "webfetch", "read_url", "http_get", "scrape", "firecrawl_scrape",
	}, func(name string) bool { return len(name) == len(tool) && strings.EqualFold(name, tool) })
}

// Watches reports whether a tool must be judged even if it only reads: a source, or one that takes data out.
func (p *Policy) Watches(tool string) bool {
	_, listed := p.Tools[tool]
	return listed || p.Sources[tool] != "" || Fetches(tool)
}

// Window is how long sends carry the level of a read.
func (p *Policy) Window() time.Duration {
	return cmp.Or(time.Duration(p.WindowMinutes*float64(time.Minute)), defaultWindow)
}

// Probes is how many sends may be stopped in a short while before all are frozen.
func (p *Policy) Probes() int { return cmp.Or(p.ProbeToFreeze, defaultProbes) }

func (p *Policy) rules(c Category) rules {
	r, own := c.rules(), p.Categories[c]
	r.widest, r.mismatches = min(r.widest, cmp.Or(own.Widest, Outside)), min(r.mismatches, cmp.Or(own.Mismatches, r.mismatches))
	if own.PerHour != nil && (r.perHour < 0 || *own.PerHour < r.perHour) {
		r.perHour = *own.PerHour
	}
	if own.HumanOnly {
		r.perHour = 0
	}
	return r
}

// recipient looks an address up in any letter case, and then its domain as *@domain.
func (p *Policy) recipient(address string) Recipient {
	if r, listed := p.Recipients[address]; listed {
		return r
	}
	var found Recipient
	_, domain, _ := strings.Cut(address, "@")
	for name, r := range p.Recipients {
		if strings.EqualFold(name, address) {
			return r
		} else if strings.EqualFold(name, "*@"+domain) {
			found = r
		}
	}
	return found
}

// Validate names what is wrong with the section.
func (p *Policy) Validate() error {
	var errs []error
	want := func(holds bool, format string, args ...any) {
		if !holds {
			errs = append(errs, fmt.Errorf("privacy."+format, args...))
		}
	}
	level := func(where, name string, clearance int) {
		want(clearance >= Public && clearance <= Secret, "%s.%s.clearance: want a level from 0 to 4", where, name)
	}
	for name, m := range p.Users {
		level("users", name, m.Clearance)
	}
	for name, m := range p.Agents {
		level("agents", name, m.Clearance)
	}
	for name, r := range p.Recipients {
		level("recipients", name, *cmp.Or(r.Clearance, new(int)))
	}
	for name, t := range p.Tools {
		want(t.Irreversible() || t.Reversibility == "fixable" || t.Reversibility == "reversible", "tools.%s.reversibility: want reversible, fixable or irreversible", name)
	}
	for name, s := range p.Categories {
		want(s.Mismatches >= 0 && (s.PerHour == nil || *s.PerHour >= 0), "categories.%s: want no negative number", name)
	}
	for i, canary := range p.Canaries {
		want(len(scan.Skeleton(nil, []byte(canary))) >= minCanary, "canaries.%d: want at least %d letters and digits, or ordinary text would hold it", i, minCanary)
	}
	_, known := p.Users[p.User]
	want(known || p.User == "", "user: %q is not among the users", p.User)
	want(len(p.Canaries) <= maxCanaries, "canaries: want at most %d", maxCanaries)
	want(p.WindowMinutes >= 0 && p.WindowMinutes <= 1e6 && p.ProbeToFreeze >= 0, "window_minutes and probe_to_freeze: want a number above 0")
	want(p.Delay.Duration() <= maxDelay, "delay_irreversible_seconds: want at most %s", maxDelay)
	return errors.Join(errs...)
}
