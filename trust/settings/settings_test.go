package settings

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestYAMLIsReadAsItsAuthorMeantOrRefused(t *testing.T) {
	type file struct {
		Count int    `json:"count"`
		Price Amount `json:"price"`
	}
	for _, text := range []string{"count: 010\nprice: 010", "---\ncount: 10\nprice: 10\n---\n# the end\n"} {
		var got file
		require.NoError(t, Unmarshal([]byte(text), &got), text)
		require.Equal(t, 10, got.Count, text)
		require.Equal(t, "10", got.Price.String(), text)
	}
	for text, cause := range map[string]string{
		"count: 1\n---\nprice: 2":      "line 2: --- begins a second document",
		"count: 1\n---\n---\nprice: 2": "second document",
		"count:\n\t1":                  "not tabs",
		"```yaml\ncount: 1\n```":       "remove the lines with ```",
		"count:\u00a01\nprice: 2":      "no-break spaces",
	} {
		require.ErrorContains(t, Unmarshal([]byte(text), new(file)), cause)
	}
}
