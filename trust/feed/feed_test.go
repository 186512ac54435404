package feed

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/merkle"
	"github.com/surety-network/surety/trust/proof"
)

var (
	now    = time.Unix(1_800_000_000, 0)
	secret = proof.SecretKey{1}
	agent  = did.SCID("Qm" + strings.Repeat("a", 44))
)

func newNode(t require.TestingT) *did.Identity {
	id, err := did.NewNode(proof.SecretKey{2}, did.NoHost, secret.Public(), now)
	require.NoError(t, err)
	return id
}

// signed returns the whole of a log, one entry a letter.
func signed(t require.TestingT, id *did.Identity, letters string) Proven {
	span, tree := &merkle.Span{}, merkle.EmptyRange(0)
	for _, letter := range []byte(letters) {
		span.Entries = append(span.Entries, []byte{letter})
		require.NoError(t, tree.Append(merkle.LeafHash([]byte{letter}), nil))
	}
	p, err := Segment{Head: SignHead(id, secret.Ed25519(), tree, now).Note, Span: span}.Verify(id, now)
	require.NoError(t, err)
	return p
}

func TestAForkIsProvenJustWhenHistoriesDiffer(t *testing.T) {
	id, history := newNode(t), rapid.StringMatching(`a{0,9}[ab]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		left, right := history.Draw(t, "left"), history.Draw(t, "right")
		size := rapid.IntRange(1, min(len(left), len(right))).Draw(t, "size")
		var fork Fork
		for i, letters := range []string{left, right} {
			var err error
			fork[i], err = signed(t, id, letters).At(uint64(size))
			require.NoError(t, err)
		}
		require.Equal(t, left[:size] != right[:size], fork.Verify(id) == nil)
	})
}

func TestHeads(t *testing.T) {
	id := newNode(t)
	note := signed(t, id, "abc").Head.Note
	_, err := VerifyHead(note, id, now.Add(-30*time.Second))
	require.NoError(t, err, "a clock that leads a little")
	_, err = VerifyHead(note, id, now.Add(-time.Hour))
	require.ErrorContains(t, err, "one of the two clocks is wrong")
	_, err = VerifyHead(strings.Replace(note, "\n3\n", "\n4\n", 1), id, now)
	require.ErrorContains(t, err, "signature is wrong")

	rotated, err := id.Rotate(proof.SecretKey{2}, "", did.Keys{Signing: proof.SecretKey{3}.Public(), Feed: did.Feed{Cut: &did.Cut{}}}, now)
	require.NoError(t, err)
	_, err = VerifyHead(note, rotated, now)
	require.ErrorIs(t, err, ErrOtherKey)
}

func TestOrdersSettleAlikeInAnySequence(t *testing.T) {
	order := rapid.Custom(func(t *rapid.T) SignedOrder {
		o := Order{Action: rapid.SampledFrom([]Action{End, Suspend, Resume}).Draw(t, "action"), Number: rapid.Uint64Max(3).Draw(t, "number")}
		return SignedOrder{Order: o, Text: rapid.StringMatching(`[ab]`).Draw(t, "text")}
	})
	settle := func(orders []SignedOrder) SignedOrder {
		held := orders[0]
		for _, o := range orders {
			if o.Overrides(held) {
				held = o
			}
		}
		return held
	}
	rapid.Check(t, func(t *rapid.T) {
		orders := rapid.SliceOfN(order, 1, 6).Draw(t, "orders")
		winner := settle(orders)
		require.Equal(t, winner, settle(rapid.Permutation(orders).Draw(t, "shuffled")))
		for _, o := range orders {
			require.True(t, winner.Action == End || o.Action != End && o.Number <= winner.Number)
		}
	})
}

func FuzzEntry(f *testing.F) {
	f.Add([]byte(`{"kind":"revoke","time":1,"subject":"` + agent + `","reason":"why"}`))
	f.Add([]byte(`{"kind":"later","time":1,"new":[1]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := ParseEntry(data)
		if err != nil {
			require.Zero(t, e)
			return
		}
		written, err := e.Marshal()
		require.NoError(t, err)
		again, err := ParseEntry(written)
		require.NoError(t, err)
		require.Equal(t, e, again)
	})
}

func FuzzOrder(f *testing.F) {
	order := Order{Type: orderType, Agent: agent, Action: Suspend, Number: 7}
	text, err := order.Sign(secret, now)
	require.NoError(f, err)
	f.Add(text)
	f.Add(strings.Replace(text, "suspend", "resume", 1))
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := VerifyOrder(text); err == nil && o.Key == secret.Public() {
			require.Equal(t, order, o.Order, "only what was signed verifies")
		}
	})
}
