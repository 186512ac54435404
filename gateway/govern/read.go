package govern

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
)

type cached struct {
	result jsontext.Value
	until  time.Time
}

// noteCheck makes a check durable before it is sent, or a crash would look like skipped checks.
func noteCheck(c *gateway.Case, h *hearing) {
	c.Decided(func(tx *store.Tx, answer gateway.Answer) error {
		if answer.Decision != journal.Allowed && answer.Decision != journal.Served {
			return nil
		}
		return checks.Put(tx, h.checkKey(h.Tool, h.Key), h.Time.Unix())
	})
}

// recall serves a read from the cache, or else has its result put there.
func (g *Governor) recall(c *gateway.Case, h *hearing) {
	// The key holds the pack's version, so not even a read that was under way at a change is served after it.
	arguments := c.Arguments.Clone()
	_ = arguments.Format(jsontext.ReorderRawObjects(true)) // or they count as they are spelt
	key := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%q%s", h.Agent, h.Mandate.ID, h.Version, c.Server, c.Tool, arguments))
	if hit, ok := g.cache.Get(string(key[:])); ok && c.Time.Before(hit.until) {
		c.Serve(hit.result)
		return
	}
	c.Follow(binary.BigEndian.AppendUint64(key[:], uint64(c.Time.Add(h.tool.Cache.Duration()).UnixNano())), true)
}

// remember caches the result of a read that was followed.
func (g *Governor) remember(end gateway.Ending) {
	if len(end.Memo) == sha256.Size+8 && end.Outcome == journal.OK && end.Result != nil && len(end.Result) <= maxCached {
		until := time.Unix(0, int64(binary.BigEndian.Uint64(end.Memo[sha256.Size:])))
		g.cache.Add(string(end.Memo[:sha256.Size]), cached{slices.Clone(end.Result), until})
	}
}
