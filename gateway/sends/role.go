package sends

import (
	"slices"
	"strings"

	"github.com/surety-network/surety/trust/privacy"
	"github.com/surety-network/surety/trust/scan"
)

// role is what a tool can do with the data in its arguments.
type role int

const (
	inert    role = iota // it reads
	keeping              // it changes something, as a rule close by
	reaching             // it can reach any address: a shell, a payment
	fetching             // it requests any URL
	sending              // it shows its arguments to others
)

func roleOf(tool string, class scan.Class, p *privacy.Policy) role {
	_, listed := p.Tools[tool]
	switch {
	case listed, class == scan.Send, class == scan.Write && slices.ContainsFunc(scan.Words(tool), isShared):
		return sending
	case privacy.Fetches(tool), class == scan.Write && strings.Contains(strings.ToLower(tool), "navigate"):
		return fetching
	case class == scan.Execute, class == scan.Pay:
		return reaching
	case class.IsAction():
		return keeping
	}
	return inert
}

// isShared reports whether a write of such a thing is read by others.
func isShared(word string) bool {
	switch strings.TrimSuffix(word, "s") {
	case "issue", "gist", "pr", "request", "review", "discussion", "ticket", "comment", "message", "post", "tweet",
		"mail", "email", "draft", "event", "page", "wiki", "paste", "http", "webhook", "push":
		return true
	}
	return false
}
