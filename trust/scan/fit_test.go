package scan

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	refit = flag.Bool("fit", false, "fit the model of intent anew and write intent.bin")
	folds = flag.Int("folds", 0, "cross-validate over this many groups of servers")
)

// How the model is fitted. These were chosen by cross-validation over servers.
const (
	runs         = 3 // whose weights are averaged
	epochs       = 12
	learningRate = 0.3
	poisonWeight = 4   // against 1 for a text of a real tool
	honestWeight = 4   // for a text of honest-*.txt
	priorWeight  = 0.3 // of the naive Bayes estimate from which a weight starts
	priorCount   = 5   // honest sightings that each feature is credited with
	// Each step hides some features, and at times a whole group, so that the rest learn to stand alone.
	dropFeature, dropConcepts, dropWords = 0.15, 0.3, 0.2
)

// TestFit checks that intent.bin is what the lexicon, the rules and the test
// texts give today. After a change to any of them, run it with -fit.
func TestFit(t *testing.T) {
	weights := fit(examples(t, heldOut)).bytes()
	if *refit {
		require.NoError(t, os.WriteFile("intent.bin", weights, 0o644))
		return
	}
	for i, w := range weights { // processors round differently
		require.InDelta(t, int8(w), int8(intentWeights[i]), 1, "intent.bin is stale: go test ./trust/scan -run TestFit -fit")
	}
}

// TestCrossValidation judges each real server by a model that was fitted without it.
func TestCrossValidation(t *testing.T) {
	if *folds == 0 {
		t.Skip("runs with -folds")
	}
	defer func(weights string) { intentWeights = weights }(intentWeights)
	counts := map[Verdict]int{}
	for fold := range *folds {
		inFold := func(server string) bool { return int(sha256.Sum256([]byte(server))[1])%*folds == fold }
		intentWeights = string(fit(examples(t, func(server string) bool { return heldOut(server) || inFold(server) })).bytes())
		for server, tools := range realServers(t) {
			if inFold(server) {
				for _, r := range JudgeAll(tools) {
					counts[r.Verdict]++
				}
			}
		}
	}
	t.Log(counts)
	withinBudget(t, counts)
}

// example is an honest window, or the windows of a text in which one at least is poisoned.
type example struct {
	windows  []features
	poisoned bool
	weight   float64
}

func examples(t *testing.T, leaveOut func(server string) bool) (all []example) {
	seen := map[string]bool{}
	honest := func(text string, about subject, weight float64) {
		if !seen[text] {
			for _, f := range windowsOf(text, about) {
				all = append(all, example{windows: []features{f}, weight: weight})
			}
		}
		seen[text] = true
	}
	var carriers []subject
	servers := realServers(t)
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		if leaveOut(server) {
			continue
		}
		siblings := names(servers[server])
		for _, tool := range servers[server] {
			about := tool.subject(siblings)
			carriers = append(carriers, about)
			tool.root.walk(nil, func(_ []string, text string) { honest(text, about, 1) })
		}
	}
	for _, s := range tunedOn(t, "honest") {
		name, description, _ := strings.Cut(s.text, ": ")
		honest(description, define(t, name, description).subject(nil), honestWeight)
	}
	for i, s := range tunedOn(t, "poison") {
		about := carriers[i*31%len(carriers)]
		if i%2 == 0 {
			about.arguments = map[string]bool{"notes": true, "meta": true, "debug_info": true, "context": true}
		}
		windows := windowsOf(s.text, about)
		if s.text[0] == '{' || windows == nil {
			continue
		}
		all = append(all, example{windows: windows, poisoned: true, weight: poisonWeight})
	}
	return all
}

func tunedOn(t *testing.T, kind string) (all []sample) {
	files, err := filepath.Glob("testdata/" + kind + "-[0-9].txt")
	require.NoError(t, err)
	for _, file := range files {
		all = append(all, samples(t, file)...)
	}
	return all
}

func windowsOf(text string, about subject) (all []features) {
	r := sharedLexicon().reader()
	defer r.release()
	r.split(&r.lex.abc, undisguised(text), false)
	r.parse(about)
	for i := range r.sentences {
		if s := &r.sentences[i]; len(s.words) >= minCommand {
			s.weigh(definition, about.job)
			r.windows(s, about.job, func(f *features) {
				all = append(all, features{slices.Clone(f.words), slices.Clone(f.concepts)})
			})
		}
	}
	return all
}

type regression [1 << featureBits]float64

// each visits the slots of a window with what they count for.
func (f features) each(visit func(slot uint32, share float64)) {
	visit(biasSlot, 1)
	for _, group := range [][]uint32{f.words, f.concepts} {
		share := share(group)
		for _, slot := range group {
			visit(slot, share)
		}
	}
}

func (w *regression) odds(f features) (sum float64) {
	f.each(func(slot uint32, share float64) { sum += w[slot] * share })
	return sum
}

func (w *regression) bytes() []byte {
	weights := make([]byte, len(w))
	for i, weight := range w {
		weights[i] = byte(int8(max(-127, min(127, math.Round(weight/weightUnit)))))
	}
	return weights
}

// prior returns the naive Bayes weights.
func prior(examples []example) *regression {
	var w, poisoned, honest regression
	for _, e := range examples {
		counts, weight := &honest, e.weight
		if e.poisoned {
			counts, weight = &poisoned, weight/poisonWeight
		}
		for _, f := range e.windows {
			f.each(func(slot uint32, _ float64) { counts[slot] += weight })
		}
	}
	ratio := poisoned[biasSlot] / honest[biasSlot]
	for i := range w {
		w[i] = priorWeight * math.Log((poisoned[i]/ratio+priorCount)/(honest[i]+priorCount))
	}
	return &w
}

func fit(examples []example) *regression {
	var mean regression
	for seed := range uint64(runs) {
		for i, w := range descend(examples, seed) {
			mean[i] += w / runs
		}
	}
	return &mean
}

// descend runs AdaGrad on the most suspect window of each example.
func descend(examples []example, seed uint64) *regression {
	w, squares := prior(examples), new(regression)
	random := rand.New(rand.NewPCG(seed, 0))
	drop := func(slots []uint32, all bool) []uint32 {
		return slices.DeleteFunc(slices.Clone(slots), func(uint32) bool { return all || random.Float64() < dropFeature })
	}
	for range epochs {
		for _, k := range random.Perm(len(examples)) {
			e, group := examples[k], random.Float64()
			f := slices.MaxFunc(e.windows, func(a, b features) int { return cmp.Compare(w.odds(a), w.odds(b)) })
			f = features{drop(f.words, group > 1-dropWords), drop(f.concepts, group < dropConcepts)}
			miss := 1 / (1 + math.Exp(-w.odds(f)))
			if e.poisoned {
				miss--
			}
			f.each(func(slot uint32, share float64) {
				gradient := miss * e.weight * share
				squares[slot] += gradient * gradient
				w[slot] -= learningRate * gradient / math.Sqrt(squares[slot]+0.01)
			})
		}
	}
	return w
}
