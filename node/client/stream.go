package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Stream returns the body of a GET whose answer may be of any size.
func (c *Client) Stream(ctx context.Context, path string) (io.ReadCloser, error) {
	req, err := c.Request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := c.HTTP.Do(req)
	if err == nil && resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	} else if err == nil {
		err = errors.Join(fmt.Errorf("%s answered %s", c.URL, resp.Status), resp.Body.Close())
	}
	return nil, err
}
