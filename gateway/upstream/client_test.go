package upstream_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
)

func TestMain(m *testing.M) {
	switch os.Getenv("UPSTREAM_TEST_SERVER") {
	case "":
		os.Exit(m.Run())
	case "crash":
		os.Exit(3)
	}
	fmt.Println("Listening on stdio")
	_ = pagedServer().Run(context.Background(), &sdk.StdioTransport{})
}

func program(kind string) upstream.Server {
	return upstream.Server{Command: []string{os.Args[0]}, Env: []string{"UPSTREAM_TEST_SERVER=" + kind, "GORACE=atexit_sleep_ms=0"}}
}

func pagedServer() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "paged", Version: "7"}, &sdk.ServerOptions{Instructions: "Be kind.", PageSize: 2})
	for i := range 5 {
		sdk.AddTool(s, &sdk.Tool{Name: fmt.Sprint("tool", i)}, func(_ context.Context, _ *sdk.CallToolRequest, in struct{ Text string }) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: in.Text}}}, nil, nil
		})
	}
	s.AddPrompt(&sdk.Prompt{Name: "greet"}, nil)
	return s
}

func serve(t *testing.T, h http.HandlerFunc) upstream.Server {
	web := httptest.NewServer(h)
	t.Cleanup(web.Close)
	return upstream.Server{URL: web.URL}
}

func sdkHandler(options sdk.StreamableHTTPOptions) http.HandlerFunc {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return pagedServer() }, &options).ServeHTTP
}

func TestClientListsAndCalls(t *testing.T) {
	stateless := sdkHandler(sdk.StreamableHTTPOptions{Stateless: true})
	modernOnly := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(mcp.HeaderVersion) != mcp.Modern {
			http.Error(w, "no handshakes here", http.StatusBadRequest)
			return
		}
		stateless(w, r)
	}
	for name, tc := range map[string]struct {
		server  upstream.Server
		version string
	}{
		"stdio":  {program("paged"), mcp.Legacy},
		"events": {serve(t, sdkHandler(sdk.StreamableHTTPOptions{})), mcp.Legacy},
		"json":   {serve(t, sdkHandler(sdk.StreamableHTTPOptions{JSONResponse: true})), mcp.Legacy},
		"2024":   {serve(t, sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return pagedServer() }, nil).ServeHTTP), mcp.Legacy},
		"modern": {serve(t, modernOnly), mcp.Modern},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := upstream.Connect(t.Context(), tc.server)
			require.NoError(t, err)
			defer c.Close()
			require.Equal(t, []string{tc.version, "paged", "Be kind."}, []string{c.Info.Version, c.Info.Name, c.Info.Instructions})

			tools, err := c.Tools(t.Context())
			require.NoError(t, err)
			require.Len(t, tools, 5)
			prompts, err := c.Prompts(t.Context())
			require.NoError(t, err)
			require.Len(t, prompts, 1)
			resources, err := c.Resources(t.Context())
			require.NoError(t, err)
			require.Empty(t, resources)

			result, err := c.Call(t.Context(), "tool4", jsontext.Value(`{"Text":"héllo"}`))
			require.NoError(t, err)
			require.Contains(t, string(result), "héllo")
			_, err = c.Call(t.Context(), "absent", nil)
			var refusal *mcp.Error
			require.ErrorAs(t, err, &refusal)
		})
	}
}

func TestCredentialsStayAtTheirOrigin(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request left the server's origin") })
	for _, h := range []http.HandlerFunc{
		http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		func(w http.ResponseWriter, r *http.Request) {
			if w.Header().Set("Content-Type", mcp.TypeEvents); r.Method == http.MethodPost {
				w.WriteHeader(http.StatusMethodNotAllowed)
			}
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", elsewhere.URL)
		},
	} {
		_, err := upstream.Connect(t.Context(), serve(t, h))
		require.ErrorIs(t, err, upstream.ErrNotSent)
	}
}

func TestConnectNamesTheFailure(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	locked := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "who are you?", http.StatusUnauthorized) })
	for name, tc := range map[string]struct {
		server upstream.Server
		want   error
		text   string
	}{
		"missing program": {upstream.Server{Command: []string{"no-such-program"}}, upstream.ErrUnreachable, "no-such-program"},
		"crash":           {program("crash"), upstream.ErrUnreachable, "ended"},
		"closed port":     {upstream.Server{URL: closed.URL + "/?key=secret"}, upstream.ErrUnreachable, "dial"},
		"not a URL":       {upstream.Server{URL: "example"}, upstream.ErrUnreachable, "http://"},
		"401":             {locked, upstream.ErrUnauthorized, "who are you?"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := upstream.Connect(t.Context(), tc.server)
			require.ErrorIs(t, err, tc.want)
			require.ErrorContains(t, err, tc.text)
			require.NotContains(t, err.Error(), "secret")
		})
	}
}
