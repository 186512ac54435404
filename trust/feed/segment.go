package feed

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/merkle"
)

// Segment is a head with some of the entries beneath it. It verifies with the
// issuer's identity alone. Without a span it stands at the head's size.
type Segment struct {
	Head string       `json:"head"`
	Span *merkle.Span `json:"span,omitzero"`
}

// Proven is a verified Segment.
type Proven struct {
	Head Head
	span *merkle.Span
}

// Verify checks the head's signature and the entries' place beneath it.
func (s Segment) Verify(issuer *did.Identity, now time.Time) (Proven, error) {
	if err := s.checkSize(); err != nil {
		return Proven{}, err
	}
	head, err := VerifyHead(s.Head, issuer, now)
	if err == nil && s.Span != nil {
		err = s.Span.Verify(head.Checkpoint)
	}
	if err != nil {
		return Proven{}, err
	}
	return Proven{Head: head, span: s.Span}, nil
}

func (s Segment) checkSize() error {
	if s.Span == nil {
		return nil
	}
	size, count := 0, len(s.Span.Entries)
	for _, entry := range s.Span.Entries {
		size += len(entry)
	}
	if count > MaxEntries || size > MaxEntry || size > MaxSegment && count > 1 {
		return fmt.Errorf("a segment of %d entries and %d bytes is too large", count, size)
	}
	return nil
}

// Span returns the entries and their place. Left is missing if the segment had no span.
func (p Proven) Span() merkle.Span {
	if p.span == nil {
		return merkle.Span{Start: p.Head.Size}
	}
	return *p.span
}

// RootAt returns the root of the head's log at a size within the span.
func (p Proven) RootAt(size uint64) ([]byte, error) {
	if size == p.Head.Size {
		return p.Head.Root, nil
	}
	prefix, err := p.span.Prefix(size)
	if err != nil {
		return nil, err
	}
	return merkle.Root(prefix), nil
}

// At returns the segment that proves RootAt(size) and nothing more.
func (p Proven) At(size uint64) (Segment, error) {
	if size == p.Head.Size {
		return Segment{Head: p.Head.Note}, nil
	}
	span, err := p.span.At(size, p.Head.Size)
	return Segment{Head: p.Head.Note, Span: &span}, err
}

// Fork is two heads of one issuer that give its feed different roots at one size.
type Fork [2]Segment

// Verify checks that the issuer's current key signed both sides.
func (f Fork) Verify(issuer *did.Identity) error {
	var sizes [2]uint64
	var roots [2][]byte
	for i, side := range f {
		p, err := side.Verify(issuer, time.Time{})
		if err != nil {
			return err
		}
		if len(p.Span().Entries) > 0 {
			return errors.New("the proof of a fork carries no entries")
		}
		sizes[i] = p.Span().Start
		if roots[i], err = p.RootAt(sizes[i]); err != nil {
			return err
		}
	}
	if sizes[0] != sizes[1] || bytes.Equal(roots[0], roots[1]) {
		return errors.New("the two heads do not contradict each other")
	}
	return nil
}
