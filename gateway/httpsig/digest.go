package httpsig

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/dunglas/httpsfv"
)

// presize caps the buffer that a declared length alone can claim.
const presize = 1 << 20

// ReadBody reads r's body, of at most limit bytes, checks it against
// Content-Digest and puts it back for the next reader. A longer body gives an
// *http.MaxBytesError.
func ReadBody(r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	body, err := readAll(http.MaxBytesReader(nil, r.Body, limit), r.ContentLength)
	if err != nil {
		return nil, err
	}
	setBody(r, body)
	fields := r.Header["Content-Digest"]
	if len(body) == 0 && len(fields) == 0 {
		return body, nil
	}
	digests, err := httpsfv.UnmarshalDictionary(fields)
	if err != nil {
		return nil, fmt.Errorf("malformed Content-Digest: %w", err)
	}
	var match bool
	if claimed, ok := byteSequence(digests, "sha-256"); ok {
		sum := sha256.Sum256(body)
		match = bytes.Equal(claimed, sum[:])
	} else if claimed, ok := byteSequence(digests, "sha-512"); ok {
		sum := sha512.Sum512(body)
		match = bytes.Equal(claimed, sum[:])
	} else {
		return nil, errors.New("the Content-Digest field has no sha-256 or sha-512 value")
	}
	if !match {
		return nil, errors.New("the body is not the one that was signed: its Content-Digest differs")
	}
	return body, nil
}

func contentDigest(body []byte) string {
	sum := sha256.Sum256(body)
	return "sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ":"
}

func readAll(body io.ReadCloser, length int64) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	defer body.Close()
	buf := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), presize)+bytes.MinRead))
	_, err := buf.ReadFrom(body)
	return buf.Bytes(), err
}

func setBody(r *http.Request, body []byte) {
	r.ContentLength, r.Body = int64(len(body)), http.NoBody
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
}
