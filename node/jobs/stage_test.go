package jobs

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/trust/job"
)

func TestWhatCountsAsASuccess(t *testing.T) {
	for _, c := range []struct {
		path, equals, result string
		want                 bool
	}{
		{"", "", `{"content":[{"type":"text","text":"+1 555 0100"}]}`, true},
		{"", "", `{"content":[{"type":"text","text":""}]}`, false},
		{"", "", `{"content":[]}`, false},
		{"", "", ``, false},
		{"", `"found"`, `{"content":[{"text":"found"}]}`, true},
		{"phones", "", `{"structuredContent":{"phones":[ ]}}`, false},
		{"phones.0", "", `{"content":[{"text":"{\"phones\": [\"1\"]}"}]}`, true},
		{"phone", "", `{"content":[{"text":"no such person"}]}`, false},
		{"hits", "", `{"structuredContent":{"hits":0.0}}`, false},
		{"code", "200", `{"structuredContent":{"code":2e2}}`, true},
		{"code", "200", `{"structuredContent":{"code":404}}`, false},
	} {
		s := job.Success{Path: c.path}
		if c.equals != "" {
			s.Equals = jsontext.Value(c.equals)
		}
		require.Equal(t, c.want, succeeded(s, jsontext.Value(c.result)), c)
	}
}
