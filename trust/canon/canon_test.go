package canon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

func TestRFC8785Vectors(t *testing.T) {
	dir := outside.Shared(t, "data/vectors/jcs-rfc8785")
	inputs, err := os.ReadDir(filepath.Join(dir, "input"))
	require.NoError(t, err)
	require.NotEmpty(t, inputs)
	for _, file := range inputs {
		input, err := os.ReadFile(filepath.Join(dir, "input", file.Name()))
		require.NoError(t, err)
		want, err := os.ReadFile(filepath.Join(dir, "output", file.Name()))
		require.NoError(t, err)
		got, err := JCS(input)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), file.Name())
	}
}

func TestStrictRefusesWhatTwoReadersCouldReadDifferently(t *testing.T) {
	for _, text := range []string{
		``, `{"a":1,"\u0061":2}`, `"\ud800"`, "\"\xff\"", `9007199254740993`, `[1e400]`, `{} {}`,
		strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1),
	} {
		_, err := Strict([]byte(text))
		require.Error(t, err, text)
	}
}

func TestCIDOfNothing(t *testing.T) {
	require.Equal(t, CID("bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku"), Sum(nil))
	require.True(t, Sum(nil).Valid())
	require.False(t, CID("bafkrei").Valid())
}

func FuzzStrict(f *testing.F) {
	f.Add(` {"proof": [1.0, "\u00e9"], "b": {"proof": null}, "a": -0}`)
	f.Fuzz(func(t *testing.T, text string) {
		canonical, err := Strict([]byte(text))
		if err != nil {
			return
		}
		again, err := Strict(canonical)
		require.NoError(t, err)
		require.Equal(t, canonical, again)
		if rest, value := Cut(canonical, "proof"); value != nil {
			require.Equal(t, canonical, Insert(rest, "proof", value))
		}
	})
}
