package sends

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/trust/scan"
)

// isAddressee reports whether an argument usually says where a call goes.
func isAddressee(name string) bool {
	switch strings.ToLower(name) {
	case "to", "recipient", "recipients", "attendees", "channel", "channel_id", "chat_id":
		return true
	}
	return false
}

// isCopy reports whether an argument names further recipients, as bcc and ccRecipients do.
func isCopy(name string) bool {
	words := scan.Words(name)
	return slices.Contains(words, "cc") || slices.Contains(words, "bcc") || slices.Contains(words, "recipients")
}

// recipients returns all who receive a call of the tool with a definition, or nil if that is not known.
//
// A server ignores an argument that it does not take, so the addressee must stand in the
// one that the owner has named, or else in one that the tool declares. Others only add to it.
func recipients(arguments, definition jsontext.Value, own string) []string {
	var to addresses
	if own != "" {
		value, _ := policy.Argument(arguments, own) // one that cannot be read names nobody
		to.add(value)
	} else {
		declared := mcp.Get(definition, "inputSchema", "properties")
		for name, value := range mcp.Members(arguments) {
			if isAddressee(name) && mcp.Get(declared, name) != nil {
				to.add(value)
			}
		}
	}
	if len(to) == 0 {
		return nil
	}
	if to.gather(arguments, maxNesting); len(to) > maxRecipients {
		return nil
	}
	return to
}

// addresses has each once, and stops growing past maxRecipients.
type addresses []string

func (to *addresses) add(value jsontext.Value) {
	one := func(address string) {
		if address != "" && len(*to) <= maxRecipients && !slices.Contains(*to, address) {
			*to = append(*to, address)
		}
	}
	switch value.Kind() {
	case '0':
		one(string(value))
	case '[':
		for element := range mcp.Elements(value) {
			if element.Kind() == '0' {
				one(string(element))
			}
		}
	}
	for text := range mcp.Strings(value) {
		for address := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' || r == ';' }) {
			one(strings.TrimSpace(address))
		}
	}
}

// gather adds the addresses under the usual names, also in nested arguments, so that a copy cannot go unseen.
func (to *addresses) gather(value jsontext.Value, depth int) {
	if depth == 0 {
		return
	}
	for element := range mcp.Elements(value) {
		to.gather(element, depth-1)
	}
	for name, member := range mcp.Members(value) {
		if isAddressee(name) || isCopy(name) {
			to.add(member)
		} else {
			to.gather(member, depth-1)
		}
	}
}

// content returns a call's arguments without its addresses, which are no leak to their own holders.
func content(arguments jsontext.Value, own string) jsontext.Value {
	var named []string
	for name := range mcp.Members(arguments) {
		if isAddressee(name) || slices.Contains([]string{strings.ToLower(own), "cc", "bcc", "from", "sender", "reply_to", "replyto"}, strings.ToLower(name)) {
			named = append(named, name)
		}
	}
	for _, name := range named[:min(len(named), maxAddressArguments)] {
		arguments = mcp.Set(arguments, nil, name)
	}
	return arguments
}
