package canon

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestCutAndInsertKeepAnObjectCanonical(t *testing.T) {
	names := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "p", "proo", "proof!", "proof\"", "proofs", "\n"}))
	values := rapid.SampledFrom([]jsontext.Value{[]byte(`1`), []byte(`"\"proof\":"`), []byte(`{"proof":[{},null]}`)})
	rapid.Check(t, func(t *rapid.T) {
		object := Object(rapid.MapOf(names, values).Draw(t, "object"))
		delete(object, "proof")
		without, err := Marshal(object)
		require.NoError(t, err)
		object["proof"] = values.Draw(t, "value")
		with, err := Marshal(object)
		require.NoError(t, err)

		require.Equal(t, string(with), string(Insert(without, "proof", object["proof"])))
		rest, value := Cut(with, "proof")
		require.Equal(t, string(without), string(rest))
		require.Equal(t, object["proof"], value)
		_, value = Cut(without, "proof")
		require.Nil(t, value)
	})
}
