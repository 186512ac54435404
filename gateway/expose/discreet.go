package expose

import (
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/surety-network/surety/gateway/upstream"
)

// discreet keeps two failures between the operator and the server, since the
// relay quotes them to its client: a refusal of the operator's credentials,
// which servers often repeat in the reason, and a failed connection, which names
// an inner address.
type discreet struct {
	http.RoundTripper
	log *slog.Logger
}

func discreetClient(log *slog.Logger) *http.Client {
	return &http.Client{Transport: discreet{upstream.NewTransport(), log}, CheckRedirect: upstream.SameOrigin}
}

func (d discreet) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := d.RoundTripper.RoundTrip(r)
	switch {
	case err != nil && r.Context().Err() == nil:
		d.log.Warn("could not reach an exposed server", "cause", err)
		return nil, loggedError{err}
	case err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden):
		d.log.Warn("an exposed server refused the node's credentials", "status", response.Status)
		_ = response.Body.Close() // it goes unread
		response.Body = io.NopCloser(strings.NewReader("the server refused the gateway's own credentials: tell its operator"))
	}
	return response, err
}

// loggedError hides the words of its cause and not the type, which tells whether the request was sent.
type loggedError struct{ cause error }

func (loggedError) Error() string   { return "the gateway's log has the cause" }
func (e loggedError) Unwrap() error { return e.cause }
