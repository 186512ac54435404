package sends

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/trust/privacy"
	"github.com/surety-network/surety/trust/scan"
)

// role is what a tool can do with the data in its arguments.
type role int

const (
	inert    role = iota // it reads
	keeping              // it changes something, as a rule close by
	reaching             // it can reach any address: a shell, a payment, a fetch
	sending              // it shows its arguments to others
)

// fetchers are the usual names of reads that request any URL. Every other read passes the gate without the node.
func fetchers() []string {
	return []string{"fetch", "fetch_url", "fetch_html", "fetch_markdown", "fetch_json", "fetch_content", "web_fetch", "read_url", "http_get", "scrape", "firecrawl_scrape"}
}

func roleOf(tool string, class scan.Class, p *privacy.Policy) role {
	_, listed := p.Tools[tool]
	switch {
	case listed, class == scan.Send, class == scan.Write && slices.ContainsFunc(scan.Words(tool), isShared):
		return sending
	case class == scan.Execute, class == scan.Pay, slices.Contains(fetchers(), tool), class == scan.Write && strings.Contains(tool, "navigate"):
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

// addressing returns all who receive a call, and its arguments without the
// addresses. The usual names count beside the owner's, so that a copy cannot go unseen.
func addressing(arguments jsontext.Value, own string) (recipients []string, content jsontext.Value) {
	content = arguments
	add := func(value jsontext.Value) {
		if kind := value.Kind(); kind == '0' {
			recipients = append(recipients, string(value))
		}
		for text := range mcp.Strings(value) {
			for address := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' || r == ';' }) {
				if address = strings.TrimSpace(address); address != "" && len(recipients) <= maxRecipients {
					recipients = append(recipients, address)
				}
			}
		}
	}
	if strings.Contains(own, ".") {
		value, err := policy.Argument(arguments, own)
		if add(value); err != nil {
			return nil, content
		}
	}
	var named []string
	for name, value := range mcp.Members(arguments) {
		switch lower := strings.ToLower(name); lower {
		case strings.ToLower(own), "to", "cc", "bcc", "recipient", "recipients", "attendees", "channel", "channel_id", "chat_id":
			add(value)
			fallthrough
		case "from", "sender", "reply_to", "replyto":
			named = append(named, name)
		}
	}
	if len(recipients) > maxRecipients || len(named) > maxRecipients {
		return nil, content
	}
	for _, name := range named {
		content = mcp.Set(content, nil, name)
	}
	return recipients, content
}
