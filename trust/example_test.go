package trust_test

import (
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/trust"
)

const issuer = "did:webvh:QmcHKGnpRmgM2rYXJjBde6zD2eJ6UcnbZFCWsg7EM4PxjL:surety.example"

func ExampleVerify() {
	passport, err := os.ReadFile("testdata/passport.json") // from `surety passport export`
	if err != nil {
		log.Fatal(err)
	}
	policy := trust.Trusting(issuer)
	policy.Require.Level = 2

	now := time.Date(2027, 1, 4, 12, 15, 0, 0, time.UTC) // a service passes time.Now()
	for _, at := range []time.Time{now, now.Add(time.Hour)} {
		report, err := trust.Verify(passport, policy, at)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(report.Agent.Name, "accepted:", report.Accepted, "level:", report.Level, "status:", report.Status, "as of", report.AsOf.Format(time.Kitchen))
	}
	// Output:
	// refund-bot accepted: true level: 2 status: good as of 12:12PM
	// refund-bot accepted: false level: 0 status: unknown as of 12:12PM
}

func FuzzVerify(f *testing.F) {
	passport, err := os.ReadFile("testdata/passport.json")
	require.NoError(f, err)
	f.Add(passport)
	f.Fuzz(func(t *testing.T, data []byte) {
		report, err := trust.Verify(data, trust.Trusting(issuer), time.Date(2027, 1, 4, 12, 15, 0, 0, time.UTC))
		if err == nil && report.Accepted {
			require.Equal(t, "refund-bot", report.Agent.Name)
			require.LessOrEqual(t, report.Level, 2)
		}
	})
}
