// Package client calls a node's API: the node of a data folder through its
// socket, or any other by its URL.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/node/local"
)

const (
	maxAnswer = 64 << 20
	maxIdle   = 256 // an exam keeps many calls in flight
)

// Client is one node, with the token to show it.
type Client struct {
	// HTTP reaches the node at URL.
	HTTP  *http.Client
	URL   string
	Token string
	// Remote is false for the node of a data folder, which takes every caller for its operator.
	Remote bool
}

// Local returns the node of a data folder. It is started at the first call, if none runs.
func Local(dir string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return local.Dial(ctx, dir) }
	return &Client{HTTP: &http.Client{Transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: maxIdle}}, URL: "http://localhost"}
}

// Remote returns the node at a URL.
func Remote(address, token string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdle, maxIdle
	return &Client{HTTP: &http.Client{Transport: transport}, URL: strings.TrimSuffix(address, "/"), Token: token, Remote: true}
}

// Problem is a node's refusal.
type Problem struct{ huma.ErrorModel }

func (p *Problem) Error() string { return p.Detail }

// Is reports whether err is a refusal with this HTTP status.
func Is(err error, status int) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Status == status
}

// Request returns a request for a path of the node, with the token.
func (c *Client) Request(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err == nil && c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return req, err
}

// Raw makes a call with in, unless nil, as its body, and returns the answer's bytes.
// A []byte is sent as it is, and anything else as JSON.
func (c *Client) Raw(ctx context.Context, method, path string, in any) (data []byte, err error) {
	if raw, ok := in.([]byte); ok {
		data = raw
	} else if in != nil {
		if data, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	body, err := c.do(ctx, method, path, data)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(http.MaxBytesReader(nil, body, maxAnswer))
}

// Open gets an answer of any size, which the caller reads and closes.
func (c *Client) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return c.do(ctx, http.MethodGet, path, nil)
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	req, err := c.Request(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.HTTP.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok && !c.Remote {
		return nil, failed.Err // the URL means nothing to the user
	} else if ok {
		return nil, fmt.Errorf("no node answers at %s: %w", c.URL, failed.Err)
	} else if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	p := &Problem{}
	if json.UnmarshalRead(io.LimitReader(resp.Body, maxAnswer), &p.ErrorModel) != nil || p.Detail == "" {
		p.Detail = fmt.Sprintf("%s answered %s", c.URL, resp.Status)
	}
	if p.Status = resp.StatusCode; p.Status == http.StatusUnauthorized && c.Token == "" {
		p.Detail += "; a command takes it as --token or SURETY_TOKEN"
	}
	return nil, p
}

// Call makes a call and decodes its answer.
func Call[Out any](ctx context.Context, c *Client, method, path string, in any) (out Out, err error) {
	data, err := c.Raw(ctx, method, path, in)
	if err != nil {
		return out, err
	}
	if err := json.Unmarshal(data, &out); err != nil {
		return out, fmt.Errorf("%s does not answer as a Surety node: %w", c.URL, err)
	}
	return out, nil
}

// Get is Call for GET.
func Get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	return Call[Out](ctx, c, http.MethodGet, path, nil)
}

// Post is Call for POST.
func Post[Out any](ctx context.Context, c *Client, path string, in any) (Out, error) {
	return Call[Out](ctx, c, http.MethodPost, path, in)
}

// AgentPath returns the path of one of an agent's routes.
func AgentPath(agent, route string) string {
	return "/v1/agents/" + url.PathEscape(agent) + "/" + route
}
