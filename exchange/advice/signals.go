package advice

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Call is one call that an agent made or served.
type Call struct {
	Time   time.Time
	Caller string
	Tool   string
	Took   time.Duration
	Failed bool
}

// Signal is a change that an agent's traffic suggests.
type Signal struct {
	Kind   string   `json:"kind" enum:"scale_out,extract_tool,spawn_specialist"`
	Tools  []string `json:"tools,omitempty"`
	Reason string   `json:"reason"`
}

// Signals reads calls, oldest first.
func Signals(calls []Call, now time.Time) []Signal {
	return slices.Concat(scaleOut(calls, now), extractTool(calls), specialists(calls))
}

func scaleOut(calls []Call, now time.Time) []Signal {
	var times []time.Duration
	for _, c := range calls {
		if now.Sub(c.Time) <= busyTime {
			times = append(times, c.Took)
		}
	}
	if slices.Sort(times); len(times) < busyCalls || times[(len(times)*95-1)/100] <= slowCall {
		return nil
	}
	reason := fmt.Sprintf("of %d calls in the last %.0f minutes, one in twenty took %s or more", len(times), busyTime.Minutes(), times[(len(times)*95-1)/100])
	return []Signal{{Kind: "scale_out", Reason: reason}}
}

// extractTool finds the chain of distinct tools that would save the most calls as one tool.
func extractTool(calls []Call) []Signal {
	counts, recent, last := map[string]int{}, map[string][]string{}, map[string]time.Time{}
	for _, c := range calls {
		chain := recent[c.Caller]
		if c.Time.Sub(last[c.Caller]) > chainPause {
			chain = nil
		}
		chain = append(chain[max(slices.Index(chain, c.Tool)+1, len(chain)+1-maxChain):], c.Tool)
		for start := range len(chain) - 1 {
			counts[strings.Join(chain[start:], "\n")]++
		}
		recent[c.Caller], last[c.Caller] = chain, c.Time
	}
	var best []string
	var times int
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		chain, n := strings.Split(key, "\n"), counts[key]
		if n >= chainTimes && float64(n*len(chain)) >= chainShare*float64(len(calls)) && n*(len(chain)-1) > times*(len(best)-1) {
			best, times = chain, n
		}
	}
	if best == nil {
		return nil
	}
	return []Signal{{Kind: "extract_tool", Tools: best, Reason: fmt.Sprintf("this chain ran %d times in %d calls; as one tool it would save %d", times, len(calls), times*(len(best)-1))}}
}

func specialists(calls []Call) (signals []Signal) {
	made, failed, failures := map[string]float64{}, map[string]float64{}, 0.0
	for _, c := range calls {
		if made[c.Tool]++; c.Failed {
			failed[c.Tool]++
			failures++
		}
	}
	all := float64(len(calls))
	for _, tool := range slices.Sorted(maps.Keys(made)) {
		own, rest := failed[tool]/made[tool], (failures-failed[tool])/max(all-made[tool], 1)
		if made[tool] >= max(busyCalls, toolShare*all) && made[tool] < all && own-rest >= toolShortage {
			reason := fmt.Sprintf("it is %.0f%% of the calls, and %.0f%% of those fail against %.0f%% of the others", 100*made[tool]/all, 100*own, 100*rest)
			signals = append(signals, Signal{Kind: "spawn_specialist", Tools: []string{tool}, Reason: reason})
		}
	}
	return signals
}
