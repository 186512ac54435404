package scan

import (
	"encoding/base64"
	"strings"
	"testing"
)

// BenchmarkResult scans 100 KB of each kind of ordinary text.
func BenchmarkResult(b *testing.B) {
	const size = 100_000
	honest := func(language string) (texts []string) {
		for _, s := range samples(b, "testdata/honest-3.txt") {
			if s.language == language {
				texts = append(texts, s.text)
			}
		}
		return texts
	}
	for _, kind := range []struct {
		name  string
		texts func() []string
	}{
		{"prose", func() []string {
			return []string{"The river runs past the old mill and on through 12 quiet meadows to the sea."}
		}},
		{"source", func() []string { return goSources(b, "net/http") }},
		{"messages", func() []string { return bankingQueries(b) }},
		{"base64", func() []string { return []string{base64.StdEncoding.EncodeToString([]byte(intentWeights))} }},
		{"russian", func() []string { return honest("ru") }},
		{"chinese", func() []string { return honest("zh") }},
	} {
		b.Run(kind.name, func(b *testing.B) {
			text := strings.Join(kind.texts(), " ")
			raw := textResult(b, strings.ToValidUTF8(strings.Repeat(text, size/len(text)+1)[:size], ""))
			b.SetBytes(int64(len(raw)))
			for b.Loop() {
				Result(raw)
			}
		})
	}
}

func BenchmarkLexicon(b *testing.B) {
	for b.Loop() {
		newLexicon()
	}
}
