// Package problem makes the errors that the API reports as RFC 9457 problems.
package problem

import (
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// New returns a problem whose detail says what is wrong and how to fix it.
func New(status int, format string, args ...any) error {
	return huma.NewError(status, fmt.Sprintf(format, args...))
}

// Field returns a problem with one field of the request's body.
func Field(status int, field, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return huma.NewError(status, field+": "+message, &huma.ErrorDetail{Location: "body." + field, Message: message})
}

// Invalid is Field for a value that cannot be used.
func Invalid(field, format string, args ...any) error {
	return Field(http.StatusUnprocessableEntity, field, format, args...)
}
