package admit

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/httpsig"
)

// Cause is the kind of a refusal: one of these, or the agent's trust.Status.
type Cause string

// The causes besides a status.
const (
	NoServer     Cause = "no_such_server"
	Unsigned     Cause = "unsigned"
	BadSignature Cause = "bad_signature"
	Replayed     Cause = "replayed"
	NotTrusted   Cause = "not_trusted"
	Blocked      Cause = "blocked"
	Unqualified  Cause = "unqualified" // its credentials fall short of the policy or the grant
	Withheld     Cause = "withheld"    // the agent that it calls may not be called now
	TooLarge     Cause = "too_large"
	Unavailable  Cause = "unavailable"
)

// Refusal says why a request does not get in.
type Refusal struct {
	Cause  Cause
	Reason string // for the caller
	Err    error  // for the operator, if the fault is ours
}

// Refuse returns a refusal with a formatted reason.
func Refuse(cause Cause, format string, args ...any) *Refusal {
	return &Refusal{Cause: cause, Reason: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Reason }

// codes returns the HTTP status and the JSON-RPC code, which is Xonta's where it has one.
func (c Cause) codes() (status, code int) {
	switch c {
	case NoServer:
		return http.StatusNotFound, -32001
	case Unsigned, BadSignature, Replayed:
		return http.StatusUnauthorized, -32003
	case Withheld:
		return http.StatusForbidden, -32004
	case TooLarge:
		return http.StatusRequestEntityTooLarge, -32600
	case Unavailable:
		return http.StatusServiceUnavailable, -32603
	}
	return http.StatusForbidden, -32002
}

// Write answers with a JSON-RPC error, which MCP clients show to their user.
func (r *Refusal) Write(w http.ResponseWriter) {
	var body struct {
		Version string `json:"jsonrpc"`
		ID      *int   `json:"id"`
		Error   struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
			Data    struct {
				Cause Cause `json:"cause"`
			} `json:"data"`
		} `json:"error"`
	}
	_, code := r.Cause.codes()
	body.Version, body.Error.Code, body.Error.Message, body.Error.Data.Cause = "2.0", code, r.Reason, r.Cause
	r.write(w, "application/json", body)
}

// WriteProblem answers with an RFC 9457 problem.
func (r *Refusal) WriteProblem(w http.ResponseWriter) {
	status, _ := r.Cause.codes()
	r.write(w, "application/problem+json", struct {
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
		Cause  Cause  `json:"cause"`
	}{http.StatusText(status), status, r.Reason, r.Cause})
}

func (r *Refusal) write(w http.ResponseWriter, contentType string, body any) {
	status, _ := r.Cause.codes()
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Signature")
		w.Header().Set("Accept-Signature", httpsig.AcceptSignature)
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true)) // fails only if the caller has gone
}
