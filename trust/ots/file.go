package ots

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// header is the magic number, the major version, and the hash that made the digest.
const header = "\x00OpenTimestamps\x00\x00Proof\x00\xbf\x89\xe2\xe8\x84\xe8\x92\x94" + "\x01" + "\x08"

const (
	tagAttestation = 0x00
	tagMore        = 0xff // another branch follows this one
)

// New starts a proof for data.
func New(data []byte) *Stamp {
	digest := sha256.Sum256(data)
	return &Stamp{Message: digest[:]}
}

// ParseFile reads a .ots file. The stamp's message is the SHA-256 of what was stamped.
func ParseFile(data []byte) (*Stamp, error) {
	rest, ok := bytes.CutPrefix(data, []byte(header))
	if !ok || len(rest) < sha256.Size {
		return nil, errors.New("not an OpenTimestamps proof of a SHA-256 digest")
	}
	s := &Stamp{Message: bytes.Clone(rest[:sha256.Size])}
	return s, s.parse(rest[sha256.Size:])
}

// File returns the .ots file of a stamp from New or ParseFile, in which every
// branch has reached an attestation.
func (s *Stamp) File() []byte { return s.appendTo(append([]byte(header), s.Message...)) }

// appendTo writes branches in the reference implementation's order.
func (s *Stamp) appendTo(out []byte) []byte {
	left := len(s.attestations) + len(s.steps)
	begin := func(tag byte) {
		if left--; left > 0 {
			out = append(out, tagMore)
		}
		out = append(out, tag)
	}
	for _, a := range slices.SortedFunc(slices.Values(s.attestations), func(a, b attestation) int {
		return cmp.Or(cmp.Compare(a.tag, b.tag), cmp.Compare(a.payload, b.payload))
	}) {
		begin(tagAttestation)
		out = appendVarbytes(append(out, a.tag...), a.payload)
	}
	for _, st := range slices.SortedFunc(slices.Values(s.steps), func(a, b step) int {
		return cmp.Or(cmp.Compare(a.tag, b.tag), cmp.Compare(a.arg, b.arg))
	}) {
		if begin(st.tag); st.arg != "" {
			out = appendVarbytes(out, st.arg)
		}
		out = st.next.appendTo(out)
	}
	return out
}

func appendVarbytes(out []byte, data string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

func (s *Stamp) parse(data []byte) error {
	r := reader{data: data}
	if r.stamp(s, 1); len(r.data) > 0 {
		r.fail(errors.New("bytes follow its end"))
	}
	if r.err != nil {
		return fmt.Errorf("malformed OpenTimestamps proof: %w", r.err)
	}
	return nil
}

// reader keeps its first error, and reads zeros after it.
type reader struct {
	data  []byte
	steps int
	err   error
}

func (r *reader) fail(err error) { r.err, r.data = cmp.Or(r.err, err), nil }

func (r *reader) take(n int) []byte {
	if n > len(r.data) {
		r.fail(errors.New("it ends too soon"))
		return make([]byte, n)
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) varbytes(limit uint64) []byte {
	length, n := binary.Uvarint(r.data)
	if n <= 0 || length > limit {
		r.fail(fmt.Errorf("a length is missing or over %d", limit))
		return nil
	}
	r.take(n)
	return r.take(int(length))
}

func (r *reader) stamp(s *Stamp, depth int) {
	for more := true; more && r.err == nil; {
		if r.steps++; r.steps > maxSteps || depth > maxDepth {
			r.fail(fmt.Errorf("it has over %d steps, or over %d in a row", maxSteps, maxDepth))
			return
		}
		o := op{tag: r.take(1)[0]}
		if more = o.tag == tagMore; more {
			o.tag = r.take(1)[0]
		}
		switch o.tag {
		case tagAttestation:
			s.attest(attestation{tag: string(r.take(len(pendingTag))), payload: string(r.varbytes(maxPayload))})
			continue
		case opAppend, opPrepend:
			if o.arg = string(r.varbytes(maxMessage)); o.arg == "" {
				r.fail(errors.New("an operation has an empty argument"))
			}
		}
		if result, err := o.apply(s.Message); err != nil {
			r.fail(err)
		} else {
			r.stamp(s.follow(o, result), depth+1)
		}
	}
}
