package receipt

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/settings"
	"github.com/surety-network/surety/trust/vc"
)

var (
	now = time.Unix(2e9, 0)
	key = proof.SecretKey{1}
)

func take(till *Till, cents int64) ([]byte, error) {
	return till.Take(Payment{Amount: decimal.New(cents, -2), Ref: "r", Time: now}, did.Key(key.Public()), did.KeySigner(key))
}

func read(t require.TestingT, data []byte) (Receipt, error) {
	v, err := vc.Verify(data, vc.Foreign{Document: did.KeyDocument(key.Public())}, nil, now)
	require.NoError(t, err)
	return Read(v)
}

func TestTheBalanceShowsWhatIsMissingInAnyOrder(t *testing.T) {
	till := Open("did:example:payer", now, decimal.NewFromInt(10), "USD")
	var all []Receipt
	var ids []canon.CID
	for cents := range int64(8) {
		data, err := take(&till, 1<<cents)
		require.NoError(t, err)
		r, err := read(t, data)
		require.NoError(t, err)
		all, ids = append(all, r), append(ids, canon.Sum(data))
	}
	rapid.Check(t, func(t *rapid.T) {
		var chain Chain
		links, held := map[int]*Link{}, int64(0)
		for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, 7), 1, 8, rapid.ID).Draw(t, "order") {
			chain.Add(all[i], ids[i], links[i-1], links[i+1])
			links[i], held = new(all[i].Link(ids[i])), held+1<<i
		}
		require.Empty(t, chain.Fault)
		require.Equal(t, decimal.New(1<<chain.Last-1-held, -2).String(), chain.Missing().String())
	})

	var chain Chain
	chain.Add(all[0], ids[0], nil, nil)
	chain.Add(all[1], ids[1], &Link{CID: ids[5], After: all[0].After.Decimal}, nil)
	require.Contains(t, chain.Fault, "receipt 2 does not follow")
}

func TestAReceiptMustAddUp(t *testing.T) {
	till := Open("did:example:payer", now, decimal.NewFromInt(10), "USD")
	_, err := take(&till, 1001)
	require.ErrorContains(t, err, "only 10 USD left")
	_, err = take(&till, 100)
	require.NoError(t, err)
	for want, spoil := range map[string]func(*Receipt){
		"not above 0":       func(r *Receipt) { r.Amount, r.After = settings.Amount{}, r.Before },
		"balance goes from": func(r *Receipt) { r.After = r.Before },
		"seq counts from 1": func(r *Receipt) { r.Seq = 2 },
		"begins at its":     func(r *Receipt) { r.Allowance.Decimal = decimal.NewFromInt(11) },
		"its time must":     func(r *Receipt) { r.Time = now.Add(time.Hour) },
		"needs a ref":       func(r *Receipt) { r.Ref = "" },
	} {
		r := till.Last
		spoil(&r)
		data, err := vc.Draft{Issuer: did.Key(key.Public()), Claims: r, From: now, Until: now.Add(time.Hour)}.Sign(did.KeySigner(key))
		require.NoError(t, err)
		_, err = read(t, data)
		require.ErrorContains(t, err, want)
	}
}
