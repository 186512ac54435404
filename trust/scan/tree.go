package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// node is a JSON value. Definitions are kept as trees, not structs, because a
// model reads every field of them, known to us or not.
type node struct {
	kind jsontext.Kind
	key  string // the name of an object's member
	text string // a string's value, or a literal as written
	kids []node
}

// parse refuses what two parsers could read differently: duplicate names and invalid UTF-8.
func parse(raw []byte) (node, error) {
	if len(raw) > MaxDefinition {
		return node{}, fmt.Errorf("definition has %d bytes, over the limit of %d", len(raw), MaxDefinition)
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw))
	root, err := parseValue(dec)
	if err != nil {
		return node{}, fmt.Errorf("read definition: %w", err)
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return node{}, errors.New("read definition: text follows the JSON value")
	}
	return root, nil
}

func parseValue(dec *jsontext.Decoder) (node, error) {
	tok, err := dec.ReadToken()
	if err != nil {
		return node{}, err
	}
	n := node{kind: tok.Kind()}
	if n.kind != '{' && n.kind != '[' {
		n.text = tok.String()
		return n, nil
	}
	if dec.StackDepth() > MaxDepth {
		return node{}, fmt.Errorf("nested more than %d deep", MaxDepth)
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var key string
		if n.kind == '{' {
			if tok, err = dec.ReadToken(); err != nil {
				return node{}, err
			}
			key = tok.String()
		}
		kid, err := parseValue(dec)
		if err != nil {
			return node{}, err
		}
		kid.key = key
		n.kids = append(n.kids, kid)
	}
	_, err = dec.ReadToken()
	return n, err
}

// get returns the member of that name, or the zero node.
func (n node) get(key string) node {
	for _, kid := range n.kids {
		if kid.key == key {
			return kid
		}
	}
	return node{}
}

// str returns the value of a string, and "" for anything else.
func (n node) str() string {
	if n.kind != '"' {
		return ""
	}
	return n.text
}

// walk visits every name and string beneath n, with the path that leads to it.
func (n node) walk(path []string, visit func(path []string, text string)) {
	if n.kind == '"' {
		visit(path, n.text)
	}
	for i, kid := range n.kids {
		step := kid.key
		if n.kind == '[' {
			step = strconv.Itoa(i)
		}
		path := append(path, step)
		visit(path, kid.key)
		kid.walk(path, visit)
	}
}
