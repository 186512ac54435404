package mcp

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"
)

// A Reader cuts a stream into frames, as lines, as server-sent events or as one
// body. Messages are parsed where they were read, and are valid until the next
// call unless they are kept. A frame over MaxMessage is skipped in constant
// memory and comes back as a Fault.
type Reader struct {
	// EventID and Retry are the last id and retry fields of an event stream.
	EventID string
	Retry   time.Duration

	src        io.Reader
	err        error
	buf        []byte
	start, end int       // buf[start:end] is unread
	pinned     bool      // a kept message lies before start
	afterCR    bool      // the last line ended in CR, so a LF belongs to it
	data       []byte    // of the current event
	skipped    *salvager // set once the current frame is too large
	last       Frame
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// NewReader returns a reader of src. Call Release when done.
func NewReader(src io.Reader) *Reader {
	r := readers.Get().(*Reader)
	r.src = src
	return r
}

// Release gives the reader's memory back for reuse.
func (r *Reader) Release() {
	r.begin()
	if r.pinned {
		r.buf, r.end = r.buf[r.end:], 0
	}
	*r = Reader{buf: r.buf, data: r.data}
	readers.Put(r)
}

// begin frees the last frame's memory, except what was kept.
func (r *Reader) begin() {
	kept := r.last.kept()
	r.pinned = r.pinned || kept
	if kept || cap(r.data) > maxIdleBuffer {
		r.data = nil
	}
	if r.start == r.end && cap(r.buf) > maxIdleBuffer {
		r.buf, r.start, r.end, r.pinned = nil, 0, 0, false
	}
	r.data, r.last = r.data[:0], Frame{}
}

func (r *Reader) frame(data []byte) Frame {
	if r.skipped != nil || len(data) > MaxMessage {
		r.skip(data)
		r.last, r.skipped = Frame{Faults: []*Fault{r.skipped.finish(ErrTooLarge)}}, nil
	} else {
		r.last = Decode(bytes.TrimPrefix(data, []byte(byteOrderMark)))
	}
	return r.last
}

const byteOrderMark = "\uFEFF"

func (r *Reader) skip(data []byte) {
	if r.skipped == nil {
		r.skipped = new(salvager)
	}
	r.skipped.write(data)
}

// fill reads more, making room first.
func (r *Reader) fill() {
	unread := r.buf[r.start:r.end]
	switch {
	case len(unread) == 0 && !r.pinned && len(r.buf) > 0:
		r.start, r.end = 0, 0
	case r.end < len(r.buf):
	case r.pinned || len(unread) >= len(r.buf)/2:
		r.buf, r.pinned = make([]byte, min(max(4*len(unread), minBuffer), MaxMessage+minBuffer)), false
		fallthrough
	default:
		r.start, r.end = 0, copy(r.buf, unread)
	}
	var n int
	n, r.err = r.src.Read(r.buf[r.end:])
	r.end += n
}

// line returns the next line without its end, which is LF or, with cr, also CR
// or CRLF. At the end of the stream it returns what is left, and the error.
func (r *Reader) line(cr bool) ([]byte, error) {
	for searched := 0; ; r.fill() {
		if r.afterCR && r.start < r.end {
			if r.afterCR = false; r.buf[r.start] == '\n' {
				r.start++
			}
		}
		unread := r.buf[r.start:r.end]
		if i := lineEnd(unread[searched:], cr); i >= 0 {
			i += searched
			r.start, r.afterCR = r.start+i+1, unread[i] == '\r'
			return unread[:i], nil
		}
		if r.err != nil {
			r.start = r.end
			return unread, r.err
		}
		if searched = len(unread); searched > MaxMessage {
			r.skip(unread)
			r.start, searched = r.end, 0
		}
	}
}

func lineEnd(b []byte, cr bool) int {
	if !cr {
		return bytes.IndexByte(b, '\n')
	}
	// In pieces, or a stream that lacks one of the two would be searched to its end for every line.
	const piece = 4096
	for at := 0; at < len(b); at += piece {
		part := b[at:min(at+piece, len(b))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if i := bytes.IndexByte(part, '\r'); i >= 0 {
			return at + i
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return -1
}

// Line returns the frame on the next line, as stdio carries them.
func (r *Reader) Line() (Frame, error) {
	r.begin()
	line, err := r.line(false)
	if len(line) == 0 && r.skipped == nil {
		return Frame{}, err
	}
	return r.frame(line), nil
}

// Body returns the whole stream as one frame. It stops reading at MaxMessage.
func (r *Reader) Body() (Frame, error) {
	for r.err == nil && r.end <= MaxMessage {
		r.fill()
	}
	if r.err != nil && !errors.Is(r.err, io.EOF) {
		return Frame{}, r.err
	}
	r.start = r.end
	return r.frame(r.buf[:r.end]), nil
}

// Data returns the data of the last event, for one that holds no message.
func (r *Reader) Data() []byte { return r.data }

// Event returns the name and the frame of the next server-sent event. The
// frame is empty if the event has no data, as when it only sets EventID.
func (r *Reader) Event() (name string, f Frame, err error) {
	r.begin()
	for id := r.EventID; ; {
		line, err := r.line(true)
		if err != nil {
			return "", Frame{}, err
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(byteOrderMark)), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0:
			r.EventID = id
			return name, r.frame(r.data), nil
		case string(field) == "event":
			name = string(value)
		case string(field) == "id":
			id = string(value)
		case string(field) == "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		case r.skipped != nil:
			r.skip(line)
		case string(field) == "data":
			if r.data = append(append(r.data, value...), '\n'); len(r.data) > MaxMessage {
				r.skip(r.data)
				r.data = nil
			}
		}
	}
}
