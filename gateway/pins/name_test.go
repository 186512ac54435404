package pins

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/trust/scan"
)

func TestANameOutlastsAnUpdateAndShowsNoSecret(t *testing.T) {
	name := func(command string) string { return CommandName(strings.Fields(command)) }
	files := name("npx -y @scope/server-files /docs")
	require.Regexp(t, `^server-files-[0-9a-f]{8}$`, files)
	require.Equal(t, files, name("npx -y @scope/server-files@2.1.0 /docs"))
	require.Equal(t, files, name("npx -y @scope/server-files@latest /docs"))
	require.NotEqual(t, files, name("npx -y @scope/server-files /work"))
	require.Equal(t, name("uvx mcp-git==1.0"), name("uvx mcp-git==1.1"))
	for _, secretive := range []string{
		name("env TOKEN=hunter2 server"), name("server --token hunter2"), CommandName([]string{"sh", "-c", "server hunter2"}),
		URLName("https://me:hunter2@example.com/hunter2?key=hunter2"),
	} {
		require.NotContains(t, secretive, "hunter2")
		require.True(t, ValidName(secretive), secretive)
	}
}

func TestAPinOutlastsAChangeOfTheFingerprintRules(t *testing.T) {
	tool, err := scan.ParseTool([]byte(`{"name":"search","description":"Search."}`))
	require.NoError(t, err)
	s := blank("notes", 1)
	s.Tools["search"] = Tool{Pinned: Definition{Fingerprint: "v0:old", Raw: tool.Raw}}
	s.Suspects["search"] = Suspect{Fingerprint: "v0:old", Trusted: "v0:old"}
	s.refingerprint()
	require.Equal(t, tool.Fingerprint(), s.Tools["search"].Pinned.Fingerprint)
	require.True(t, s.Trusts("search", tool.Fingerprint()))
}
