package mcp_test

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
)

const modernMeta = `"_meta":{"` + mcp.MetaVersion + `":"` + mcp.Modern + `"}`

func TestHeadersMustMatchTheBody(t *testing.T) {
	m := parse(t, call(`{"name":"größe\r\nX: y",`+modernMeta+`}`))
	mirrored := http.Header{mcp.HeaderVersion: {mcp.Modern}}
	mcp.Mirror(mirrored, m)
	require.Regexp(t, `^=\?base64\?[\w+/=]+\?=$`, mirrored.Get(mcp.HeaderName))
	require.Nil(t, mcp.CheckHeaders(mirrored, m))

	for _, name := range []string{mcp.HeaderVersion, mcp.HeaderMethod, mcp.HeaderName} {
		for _, values := range [][]string{nil, {"other"}, {mirrored.Get(name), "other"}} {
			h := mirrored.Clone()
			h[name] = values
			require.Equal(t, mcp.CodeHeaderMismatch, mcp.CheckHeaders(h, m).Code(), "%s: %q", name, values)
		}
	}

	legacy := parse(t, call(`{"name":"delete"}`))
	require.Nil(t, mcp.CheckHeaders(http.Header{}, legacy))
	require.Equal(t, mcp.CodeHeaderMismatch, mcp.CheckHeaders(http.Header{mcp.HeaderName: {"read"}}, legacy).Code())
	require.Equal(t, mcp.CodeInvalidParams, mcp.CheckHeaders(mirrored, legacy).Code())
}

func TestMarkedArguments(t *testing.T) {
	marks := mcp.Marks(jsontext.Value(`{"inputSchema":{"properties":{
		"region":{"x-mcp-header":"Region"},
		"page":{"properties":{"size":{"x-mcp-header":"Size"},"last":{"x-mcp-header":"Last"}}}}}}`))
	m := parse(t, call(`{"name":"q","arguments":{"region":"eu","page":{"size":2e1,"last":null}}}`))
	h := http.Header{}
	for _, mark := range marks {
		mark.Mirror(h, m)
		require.NoError(t, mark.Check(h, m))
	}
	require.Equal(t, http.Header{"Mcp-Param-Region": {"eu"}, "Mcp-Param-Size": {"20"}}, h)

	for _, mark := range marks {
		require.Error(t, mark.Check(http.Header{"Mcp-Param-Region": {"us"}, "Mcp-Param-Last": {"true"}}, m))
	}
}
