package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// firstWithoutBatches is the revision that took batches out of the protocol.
const firstWithoutBatches = "2025-06-18"

// ServeHTTP serves Streamable HTTP of both eras, at whatever path it is mounted.
// When a request's context ends, so does its stream, and a call that it brought
// is never forwarded after that. Call Run as well.
func (r *Relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	id := req.Header.Get(mcp.HeaderSession)
	switch {
	case !r.config.AnyHost && !fromLoopback(req):
		reject(w, http.StatusForbidden, nil, "Host and Origin must name localhost or a loopback address")
	case req.Method == http.MethodPost:
		r.post(w, req, id)
	case id == "" || req.Method != http.MethodGet && req.Method != http.MethodDelete:
		w.Header().Set("Allow", http.MethodPost)
		reject(w, http.StatusMethodNotAllowed, nil, "send POST, or GET or DELETE with a session id")
	default:
		s, err := r.acquire(req.Context(), id, false)
		if err != nil {
			rejectSession(w, nil, err)
			return
		}
		defer r.release(s)
		if req.Method == http.MethodGet {
			s.listen(w, req)
			return
		}
		r.end(s)
		w.WriteHeader(http.StatusNoContent)
	}
}

func (r *Relay) post(w http.ResponseWriter, req *http.Request, id string) {
	if kind, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";"); !strings.EqualFold(strings.TrimSpace(kind), mcp.TypeJSON) {
		reject(w, http.StatusUnsupportedMediaType, nil, "Content-Type must be "+mcp.TypeJSON)
		return
	}
	body := mcp.NewReader(req.Body)
	f, err := readBody(w, body)
	if err != nil {
		reject(w, http.StatusBadRequest, nil, "cannot read the request: "+err.Error())
		return
	}
	if a := vet(req.Header, f, id != ""); a.message != nil {
		writeJSON(w, a)
		return
	}
	var requestID jsontext.Value
	if !f.Batch && len(f.Messages) == 1 && f.Messages[0].IsRequest() {
		requestID = f.Messages[0].ID.Clone()
	}
	modern, fresh := req.Header.Get(mcp.HeaderVersion) >= mcp.Modern, isHandshake(f) && f.Messages[0].Version() == ""
	if modern {
		id = ""
	}
	s, err := r.acquire(req.Context(), id, fresh)
	if err != nil {
		rejectSession(w, requestID, err)
		return
	}
	defer r.release(s)

	out := &stream{session: s, sse: accepts(req, mcp.TypeEvents), json: accepts(req, mcp.TypeJSON), greets: fresh}
	turn, answers := out.attach(w), owed(f)
	err = s.receive(f, arrival{ctx: req.Context(), header: req.Header, out: out})
	body.Release()
	switch {
	case answers == 0 && err != nil:
		reject(w, http.StatusBadRequest, nil, err.Error())
	case answers == 0:
		w.WriteHeader(http.StatusAccepted)
	case !out.wait(req.Context(), turn):
		s.abandon(out, requestID, cmp.Or(context.Cause(req.Context()), io.ErrClosedPipe))
		out.detach(turn)
	}
	if fresh && !s.shookHands() {
		r.end(s)
	}
}

func readBody(w http.ResponseWriter, body *mcp.Reader) (mcp.Frame, error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(readTimeout)) // A writer without deadlines is its owner's to bound.
	f, err := body.Body()
	if err == nil {
		_ = control.SetReadDeadline(time.Time{})
	}
	return f, err
}

// vet returns the refusal of a body that is unfit as a whole or belies its headers.
func vet(h http.Header, f mcp.Frame, inSession bool) answer {
	refusal := answer{status: http.StatusBadRequest}
	switch {
	case len(f.Messages)+len(f.Faults) == 0:
		refusal.message = mcp.NewError(nil, mcp.CodeParse, "surety: the body is empty")
	case f.Batch && h.Get(mcp.HeaderVersion) >= firstWithoutBatches:
		refusal.message = mcp.NewError(nil, mcp.CodeInvalidRequest, fmt.Sprintf("surety: batches ended with revision %s", firstWithoutBatches))
	case len(f.Faults) > 0 && !f.Batch && !inSession: // Start no server for this.
		return answer{message: f.Faults[0].Response(), status: faultStatus(f.Faults[0])}
	}
	for i := 0; i < len(f.Messages) && refusal.message == nil; i++ {
		refusal.message = mcp.CheckHeaders(h, f.Messages[i])
	}
	return refusal
}

// accepts reports whether the client takes a media type.
func accepts(req *http.Request, kind string) bool {
	for _, value := range req.Header["Accept"] {
		if strings.Contains(value, kind) || strings.Contains(value, "*/*") {
			return true
		}
	}
	return false
}

// fromLoopback keeps out web pages, which can reach loopback under a name of their own.
func fromLoopback(req *http.Request) bool {
	for _, origin := range req.Header["Origin"] {
		if u, err := url.Parse(origin); err != nil || !isLoopback(u) {
			return false
		}
	}
	return isLoopback(&url.URL{Host: req.Host})
}

func isLoopback(u *url.URL) bool {
	if strings.EqualFold(u.Hostname(), "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && addr.IsLoopback()
}

func rejectSession(w http.ResponseWriter, id jsontext.Value, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errNoSession) {
		status = http.StatusNotFound
	} else if errors.Is(err, errFull) || errors.Is(err, ErrEnded) {
		status = http.StatusServiceUnavailable
	}
	reject(w, status, id, err.Error())
}

func reject(w http.ResponseWriter, status int, id jsontext.Value, reason string) {
	code := mcp.CodeInvalidRequest
	if status >= http.StatusInternalServerError {
		code = mcp.CodeInternal
	}
	writeJSON(w, answer{message: mcp.NewError(id, code, "surety: "+reason), status: status})
}
