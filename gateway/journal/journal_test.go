package journal

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/scan"
)

var epoch = time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)

type rig struct {
	*Journal
	t         testing.TB
	published []feed.Entry
}

func open(t testing.TB, calls int) *rig {
	dir := t.TempDir()
	db, err := store.Open(filepath.Join(dir, "store"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	key := proof.SecretKey{1}
	id, err := did.NewNode(proof.SecretKey{2}, "surety.invalid", key.Public(), epoch)
	require.NoError(t, err)
	r := &rig{t: t}
	r.Journal, err = Open(Config{
		DB: db, SealFile: filepath.Join(dir, "seal"),
		Signer: func(*store.Tx) (*did.Identity, proof.Signer, error) { return id, proof.Signer{Key: key.Ed25519()}, nil },
		Publish: func(_ context.Context, e feed.Entry, with func(*store.Tx) error) error {
			r.published = append(r.published, e)
			return db.Update(with)
		},
	}, epoch, nil)
	require.NoError(t, err)
	r.fill("tool", calls)
	return r
}

// fill adds a write each minute.
func (r *rig) fill(tool string, calls int) {
	entries := make([]Entry, calls)
	for i := range entries {
		entries[i] = Entry{Time: epoch.Add(time.Duration(i) * time.Minute), Event: Call, Tool: fmt.Sprint(tool, i%3), Class: scan.Write, Decision: Allowed}
	}
	for some := range slices.Chunk(entries, 1000) {
		require.NoError(r.t, r.DB.Update(func(tx *store.Tx) error { return r.Append(tx, some...) }))
	}
}

// replace does to the store what only tampering could.
func (r *rig) replace(tool string, calls int) {
	require.NoError(r.t, r.log.Drop(r.DB))
	r.fill(tool, calls)
}

func (r *rig) export() []string {
	var out strings.Builder
	require.NoError(r.t, r.Export(&out, epoch))
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func (r *rig) verify() Verdict {
	v, err := r.Verify()
	require.NoError(r.t, err)
	return v
}

func verifyLines(t *testing.T, lines []string) Verdict {
	v, err := VerifyFile(strings.NewReader(strings.Join(lines, "\n")), "", epoch)
	require.NoError(t, err)
	return v
}

func TestAnExportNamesTheFirstEntryThatWasTouched(t *testing.T) {
	const size = 13
	whole := open(t, size).export()
	require.True(t, verifyLines(t, whole).OK)
	for n := 1; n <= size; n++ {
		expect := func(problem Problem, lines []string) {
			t.Helper()
			v := verifyLines(t, lines)
			require.Equal(t, fmt.Sprint(false, problem, n), fmt.Sprint(v.OK, v.Problem, v.At))
		}
		changed := slices.Clone(whole)
		changed[n] = strings.Replace(changed[n], Allowed, Refused, 1)
		expect(Changed, changed)
		expect(Cut, whole[:n])
		expect(Cut, append(slices.Clone(whole[:n]), whole[n][:30]))
		if n < size {
			expect(Removed, slices.Delete(slices.Clone(whole), n, n+1))
			swapped := slices.Clone(whole)
			swapped[n], swapped[n+1] = swapped[n+1], swapped[n]
			expect(Reordered, swapped)
		}
	}
	require.Equal(t, Added, verifyLines(t, append(whole, whole[size])).Problem)
	whole[0] = strings.Replace(whole[0], `\n13\n`, `\n12\n`, 1)
	require.Equal(t, Unsigned, verifyLines(t, whole[:size]).Problem)
}

func TestAnExportSurvivesAnEditorAndJSONTools(t *testing.T) {
	lines := open(t, 5).export()
	for i, line := range lines {
		var tree any
		require.NoError(t, json.Unmarshal([]byte(line), &tree))
		sorted, err := json.Marshal(tree, json.Deterministic(true))
		require.NoError(t, err)
		lines[i] = string(sorted) + "\r\n"
	}
	lines[0] = "\ufeff" + lines[0]
	require.True(t, verifyLines(t, lines).OK)
}

func TestAReceiptProvesOneEntryAndItsSigner(t *testing.T) {
	r := open(t, 9)
	receipt, err := r.Receipt(4, epoch)
	require.NoError(t, err)
	data, err := json.Marshal(receipt)
	require.NoError(t, err)
	require.EqualValues(t, 4, verifyLines(t, []string{string(data)}).Proved)
	require.False(t, verifyLines(t, []string{strings.Replace(string(data), Allowed, Held, 1)}).OK)
	v, err := VerifyFile(bytes.NewReader(data), "another", epoch)
	require.NoError(t, err)
	require.Equal(t, Unsigned, v.Problem)
	_, err = r.Receipt(10, epoch)
	require.ErrorIs(t, err, ErrNoEntry)
}

func TestTheSealShowsACutOrRewrittenStore(t *testing.T) {
	r := open(t, 8)
	require.NoError(t, r.Seal())
	require.True(t, r.verify().OK)
	r.replace("tool", 5)
	require.Equal(t, fmt.Sprint(Cut, 6), fmt.Sprint(r.verify().Problem, r.verify().At))
	r.replace("forged", 9)
	require.Equal(t, Changed, r.verify().Problem)
	require.Error(t, r.Seal(), "the evidence must not be overwritten")
}

func TestAnchorsComeAtFixedIntervalsAndShowNothing(t *testing.T) {
	r := open(t, 8)
	for minute := 0; minute < 200; minute += 7 {
		require.NoError(t, r.Anchor(t.Context(), epoch.Add(time.Duration(minute)*time.Minute)))
	}
	require.Len(t, r.published, 3)
	require.NotEqual(t, r.published[1].CID, r.published[2].CID, "an idle journal must look like a busy one")
	require.Equal(t, r.published[2].CID, verifyLines(t, r.export()).Anchor)

	r.replace("forged", 9)
	require.NoError(t, os.RemoveAll(r.SealFile))
	require.Equal(t, Changed, r.verify().Problem)
	require.Equal(t, Changed, verifyLines(t, r.export()).Problem)
}

func TestAReportProposesTwiceTheBusiestHour(t *testing.T) {
	r := open(t, 300)
	report, err := r.Report(t.Context(), epoch.Add(200*time.Minute))
	require.NoError(t, err)
	require.Equal(t, []int{100, 3, 61, 122}, []int{report.Allowed, len(report.Tools), report.Peaks[scan.Write], report.Proposed.Budgets[scan.Write]})
}

func TestAReportIsExactAcrossKeptDigests(t *testing.T) {
	const calls = 3*blockSize + 100
	r := open(t, calls)
	for _, skipped := range []int{0, 0, 5, blockSize, blockSize + 30, 2*blockSize - 1, calls} {
		report, err := r.Report(t.Context(), epoch.Add(time.Duration(skipped)*time.Minute))
		require.NoError(t, err)
		require.Equal(t, calls-skipped, report.Allowed)
	}
}

func TestAPrunedJournalStillProvesWhatRemains(t *testing.T) {
	const size = 21
	r := open(t, size)
	require.NoError(t, r.Anchor(t.Context(), epoch.Add(AnchorInterval)))
	whole := r.export()
	for keep := size - 1; keep > 0; keep-- {
		r.Retain = Retention{Days: 1, Entries: keep}
		require.NoError(t, r.Prune(epoch))
		lines := r.export()
		require.Len(t, lines, keep+1)
		for _, v := range []Verdict{r.verify(), verifyLines(t, lines)} {
			require.Equal(t, fmt.Sprint(true, size-keep, size), fmt.Sprint(v.OK, v.Pruned, v.Anchored), v.Detail)
		}
		require.False(t, verifyLines(t, slices.Delete(lines, 1, 2)).OK)
	}
	require.True(t, verifyLines(t, whole).OK)
	_, err := r.Receipt(size-1, epoch)
	require.ErrorIs(t, err, ErrNoEntry)
	_, err = r.Receipt(size, epoch)
	require.NoError(t, err)
}

func TestOldEntriesAndJournalsAreDropped(t *testing.T) {
	r := open(t, 10)
	former := r.log
	r.Restores, r.Retain = 1, Retention{Days: 2, Entries: 1000}
	var err error
	r.Journal, err = Open(r.Config, epoch.Add(time.Second), func() error { return nil })
	require.NoError(t, err)
	r.fill("tool", 300)
	require.NoError(t, r.Prune(epoch.Add(48*time.Hour+maxDisorder+100*time.Minute)))
	require.EqualValues(t, 101, r.verify().Pruned)
	require.NoError(t, r.DB.View(func(tx *store.Tx) error {
		tree, err := former.Tree(tx)
		require.Zero(t, tree.End())
		return err
	}))
}

func FuzzVerifyFile(f *testing.F) {
	f.Add(strings.Join(open(f, 3).export(), "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := VerifyFile(strings.NewReader(text), "", epoch); err == nil && v.OK {
			require.EqualValues(t, 3, v.Entries)
		}
	})
}
