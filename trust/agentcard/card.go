// Package agentcard verifies the cards by which agents describe themselves, and
// signs A2A cards. It reads two forms: an A2A card with JWS signatures, and
// {agent, signature, public_key}, signed over the canonical JSON of agent.
package agentcard

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/semver"

	"github.com/surety-network/surety/trust/canon"
)

// ErrSignature means that no key at hand signed the card.
var ErrSignature = errors.New("the card's signature does not match its content and key")

// Card is what a verified card says. Every field comes from the signed bytes.
type Card struct {
	Name        string    `json:"name"`
	Description string    `json:"description,omitzero"`
	Version     string    `json:"version,omitzero"`
	URL         string    `json:"url,omitzero"`
	Servers     []Server  `json:"mcp_servers,omitempty"`
	Tools       []Tool    `json:"capabilities,omitempty"` // declared for any of the servers
	Key         Key       `json:"key"`
	ID          canon.CID `json:"id"` // of the signed bytes, so a card signed twice has one
}

// Server is a declared MCP server. A card may give it as one string.
type Server struct {
	Name  string `json:"name,omitzero"`
	URL   string `json:"url,omitzero"` // empty for a server that is not an HTTP URL
	Tools []Tool `json:"tools,omitempty"`
}

// Tool is a declared tool. A card may give only its name, as a string.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
}

// Verify checks a card in either form. An A2A card that names its key only by
// jku needs that key, or the set that holds it, in keys.
func Verify(data []byte, keys ...Key) (Card, error) {
	if len(data) > MaxSize {
		return Card{}, fmt.Errorf("a card has at most %d KiB", MaxSize>>10)
	}
	members, err := canon.ParseObject(data)
	if err != nil {
		return Card{}, err
	}
	var c Card
	if members["agent"] != nil {
		c, err = verifyPlain(members)
	} else {
		c, err = verifyA2A(members, keys)
	}
	if err != nil {
		return Card{}, err
	}
	return c, c.check()
}

func verifyPlain(members canon.Object) (Card, error) {
	keys, err := ParseKeys(members["public_key"])
	if err != nil {
		return Card{}, fmt.Errorf("public_key: %w", err)
	}
	var text string
	if json.Unmarshal(members["signature"], &text) != nil || len(text) > maxText {
		return Card{}, errors.New("signature: want a string in base64, hex or multibase")
	}
	signed := members["agent"]
	if !slices.ContainsFunc(decodings(text), func(signature []byte) bool { return keys[0].verify(signed, signature) }) {
		return Card{}, fmt.Errorf("%w: sign the RFC 8785 form of agent", ErrSignature)
	}
	var agent struct {
		Name        string   `json:"name"`
		Description string   `json:"description"`
		Version     string   `json:"version"`
		URL         string   `json:"url"`
		Servers     []Server `json:"mcp_servers"`
		Tools       []Tool   `json:"capabilities"`
	}
	if err := json.Unmarshal(signed, &agent); err != nil {
		return Card{}, fmt.Errorf("agent: %w", err)
	}
	return Card{
		Name: agent.Name, Description: agent.Description, Version: agent.Version, URL: agent.URL,
		Servers: agent.Servers, Tools: agent.Tools, Key: keys[0], ID: canon.Sum(signed),
	}, nil
}

func (c Card) check() error {
	tools, texts := slices.Clone(c.Tools), []string{c.Name, c.URL, c.Version}
	for _, s := range c.Servers {
		tools, texts = append(tools, s.Tools...), append(texts, s.Name, s.URL)
	}
	switch {
	case c.Name == "":
		return errors.New("the card has no name")
	case len(c.Servers) > MaxServers || len(tools) > MaxTools:
		return fmt.Errorf("a card declares at most %d MCP servers and %d tools", MaxServers, MaxTools)
	case slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == "" || len(t.Name) > maxText }):
		return fmt.Errorf("a declared tool has a name of 1 to %d bytes", maxText)
	case slices.ContainsFunc(texts, func(text string) bool { return len(text) > maxText }):
		return fmt.Errorf("a name, a version or a URL has at most %d bytes", maxText)
	}
	return nil
}

// Before reports whether c's version is lower than other's. Versions that are
// not semantic have no order.
func (c Card) Before(other Card) bool {
	a, b := semantic(c.Version), semantic(other.Version)
	return a != "" && b != "" && semver.Compare(a, b) < 0
}

func semantic(version string) string {
	return cmp.Or(semver.Canonical(version), semver.Canonical("v"+version))
}

// UnmarshalJSON reads a string or an object.
func (s *Server) UnmarshalJSON(data []byte) error {
	type object Server
	err := stringOrObject(data, &s.URL, (*object)(s))
	*s = s.normal()
	return err
}

// normal takes for a name what is not an HTTP URL.
func (s Server) normal() Server {
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		s.Name, s.URL = cmp.Or(s.Name, s.URL), ""
	}
	return s
}

// UnmarshalJSON reads a string or an object.
func (t *Tool) UnmarshalJSON(data []byte) error {
	type object Tool
	return stringOrObject(data, &t.Name, (*object)(t))
}

func stringOrObject[T any](data jsontext.Value, text *string, object *T) error {
	if data.Kind() == '"' {
		return json.Unmarshal(data, text)
	}
	return json.Unmarshal(data, object)
}
