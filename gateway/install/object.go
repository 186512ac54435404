package install

import (
	"bytes"
	"iter"
	"slices"

	"github.com/tailscale/hujson"
)

// object edits a JSON object in place and keeps its layout. What is no object reads as an empty one.
type object struct{ *hujson.Object }

func asObject(v *hujson.Value) object {
	if v != nil {
		if o, ok := v.Value.(*hujson.Object); ok {
			return object{o}
		}
	}
	return object{&hujson.Object{}}
}

func asText(v *hujson.Value) string {
	if v == nil || v.Value.Kind() != '"' {
		return ""
	}
	return v.Value.(hujson.Literal).String()
}

func (o object) all() iter.Seq2[string, *hujson.Value] {
	return func(yield func(string, *hujson.Value) bool) {
		for i := range o.Members {
			if m := &o.Members[i]; !yield(asText(&m.Name), &m.Value) {
				return
			}
		}
	}
}

// index finds a member, or returns -1. Of two with one name the last counts, as it does for the clients.
func (o object) index(name string) int {
	i := len(o.Members) - 1
	for i >= 0 && asText(&o.Members[i].Name) != name {
		i--
	}
	return i
}

func (o object) get(name string) *hujson.Value {
	if i := o.index(name); i >= 0 {
		return &o.Members[i].Value
	}
	return nil
}

func (o object) text(name string) string  { return asText(o.get(name)) }
func (o object) child(name string) object { return asObject(o.get(name)) }

func (o object) rename(name, to string) { o.Members[o.index(name)].Name.Value = hujson.String(to) }

// insert adds a member at an index, laid out like its neighbour.
func (o object) insert(i int, name string, value hujson.ValueTrimmed) {
	m := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value}}
	if len(o.Members) > 0 {
		like := o.Members[min(i, len(o.Members)-1)]
		m.Name.BeforeExtra, m.Value.BeforeExtra = indent(like.Name.BeforeExtra), indent(like.Value.BeforeExtra)
		if i == len(o.Members) && like.Value.AfterExtra != nil {
			m.Value.AfterExtra = hujson.Extra{} // the trailing comma
		}
	}
	o.Members = slices.Insert(o.Members, i, m)
}

// remove takes a member out, and leaves the comments around it.
func (o object) remove(name string) {
	i := o.index(name)
	m := o.Members[i]
	o.Members = slices.Delete(o.Members, i, i+1)
	next := &o.AfterExtra
	if i < len(o.Members) {
		next = &o.Members[i].Name.BeforeExtra
	}
	*next = slices.Concat(comments(m.Name, m.Value), *next)
}

// indent returns the white space that ends what stands before a value, without any comment.
func indent(before hujson.Extra) hujson.Extra {
	space := before[len(bytes.TrimRight(before, " \t\r\n")):]
	if i := bytes.LastIndexByte(space, '\n'); i > 0 && space[i-1] == '\r' {
		space = space[i-1:]
	} else if i > 0 {
		space = space[i:]
	}
	return slices.Clone(space)
}

// comments returns those that stand in and around values.
func comments(values ...hujson.Value) (kept hujson.Extra) {
	for _, root := range values {
		for v := range root.All() {
			extras := []hujson.Extra{v.BeforeExtra, v.AfterExtra}
			switch inner := v.Value.(type) {
			case *hujson.Object:
				extras = append(extras, inner.AfterExtra)
			case *hujson.Array:
				extras = append(extras, inner.AfterExtra)
			}
			for _, extra := range extras {
				if len(bytes.TrimSpace(extra)) > 0 {
					kept = append(kept, extra...)
				}
			}
		}
	}
	return kept
}
