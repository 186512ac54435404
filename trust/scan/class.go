package scan

import (
	"fmt"
	"slices"
	"strings"
)

// Class is the kind of thing that a call to a tool does.
type Class string

// The classes. All but Read are actions.
const (
	Read    Class = "read"
	Write   Class = "write"
	Delete  Class = "delete"
	Send    Class = "send"
	Pay     Class = "pay"
	Execute Class = "execute"
)

// Classes lists every class.
func Classes() []Class { return []Class{Read, Write, Delete, Send, Pay, Execute} }

// ParseClass reads the name of a class, in any letter case.
func ParseClass(name string) (Class, error) {
	c := Class(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(Classes(), c) {
		return "", fmt.Errorf("unknown class %q: use one of %v", name, Classes())
	}
	return c, nil
}

// UnmarshalText makes a misspelt class in a policy an error.
func (c *Class) UnmarshalText(text []byte) (err error) {
	*c, err = ParseClass(string(text))
	return err
}

// IsAction reports whether a call can change anything.
func (c Class) IsAction() bool { return c != Read }
