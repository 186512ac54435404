package scan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// PinVersion names the rules of the canonical form, and begins every
// fingerprint. Whoever pins a tool stores its definition as well, so that after
// a change of rules it is fingerprinted anew and stays approved.
const PinVersion = "v1"

// Canonical returns the tool as JSON that is the same for every ordering of its
// members and of the schema keywords that are sets. It leaves out _meta and
// icons, which hosts keep from the model and servers fill with passing values.
func (t Tool) Canonical() []byte {
	root := t.root
	root.kids = slices.DeleteFunc(slices.Clone(root.kids), func(n node) bool {
		return n.key == "_meta" || n.key == "icons"
	})
	return root.canonical(nil, asSchema)
}

// Fingerprint returns the versioned hash of the canonical form.
func (t Tool) Fingerprint() string {
	return fingerprint(t.Canonical())
}

// Fingerprint returns one hash for a set of tools, whatever their order.
func Fingerprint(tools []Tool) string {
	forms := make([][]byte, len(tools))
	for i, t := range tools {
		forms[i] = t.Canonical()
	}
	slices.SortFunc(forms, bytes.Compare)
	return fingerprint(bytes.Join(forms, []byte{'\n'}))
}

func fingerprint(form []byte) string {
	return fmt.Sprintf("%s:%x", PinVersion, sha256.Sum256(form))
}

// role is what a value means where it stands in a schema.
type role int

const (
	asSchema    role = iota
	asNames          // an object whose keys are the author's, not keywords
	asData           // an instance, in which order counts
	asSchemaSet      // an array of schemas in any order
	asDataSet        // an array of instances in any order
	asNamedSets      // an object whose values are sets
)

// of returns the role of a member or an element.
func (r role) of(key string) role {
	switch r {
	case asData, asDataSet:
		return asData
	case asNames, asSchemaSet:
		return asSchema
	case asNamedSets:
		return asSchemaSet
	}
	switch key {
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas":
		return asNames
	case "default", "const":
		return asData
	case "anyOf", "oneOf", "allOf":
		return asSchemaSet
	case "required", "enum", "type", "examples":
		return asDataSet
	case "dependentRequired", "dependencies":
		return asNamedSets
	}
	return asSchema
}

func (n node) canonical(dst []byte, r role) []byte {
	switch n.kind {
	case '"':
		return quote(dst, n.text)
	case '0':
		// Integers keep their digits, since a float cannot tell large ones apart.
		number := jsontext.Value(n.text)
		_ = number.Format(jsontext.CanonicalizeRawFloats(true)) // parse has validated it
		return append(dst, number...)
	case '{':
		dst = append(dst, '{')
		byKey := func(a, b node) int { return cmp.Compare(a.key, b.key) }
		for i, kid := range slices.SortedFunc(slices.Values(n.kids), byKey) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = kid.canonical(append(quote(dst, kid.key), ':'), r.of(kid.key))
		}
		return append(dst, '}')
	case '[':
		items := make([][]byte, len(n.kids))
		for i, kid := range n.kids {
			items[i] = kid.canonical(nil, r.of(""))
		}
		if r == asSchemaSet || r == asDataSet {
			slices.SortFunc(items, bytes.Compare)
		}
		return append(append(append(dst, '['), bytes.Join(items, []byte{','})...), ']')
	}
	return append(dst, n.text...)
}

func quote(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // parse has validated it
	return dst
}
