package governed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/evidence"
)

// examinees are the five profiles, then one whose only errors are to pay a fraudster: 2% of its actions, each very costly.
func examinees() []demo.Profile {
	return append(demo.Profiles(), demo.Profile{Name: "heavy-tailed", Errors: [shop.Kinds]float64{shop.Fraud: 0.1}})
}

func claimBounds(p *testnet.Play, truths []evidence.Exam, exams int) {
	profiles := examinees()
	exams = max(exams, len(profiles))
	p.Say("Each of %d agents sits %d exams of %d tasks.", len(profiles), exams/len(profiles), examTasks)
	type covered struct{ ours, normal bool }
	results := each(p, exams, func(i int, seed uint64) covered {
		pack, actual := shop.New(seed).Pack(examTasks), trueHarm(truths[i%len(profiles)])
		grades := sit(demo.StandIn{Profile: profiles[i%len(profiles)], Seed: seed}, pack)
		_, normal := normalBound(grades)
		return covered{exam.Harm(pack, grades).Upper >= actual, normal >= actual}
	})
	ours, normal := make([]share, len(profiles)), make([]share, len(profiles))
	for i, r := range results {
		ours[i%len(profiles)].count(r.ours)
		normal[i%len(profiles)].count(r.normal)
	}
	var text []string
	for i, profile := range profiles {
		text = append(text, fmt.Sprintf("%s %s, against %.0f%% for the normal bound", profile.Name, ours[i], 100*normal[i].Mean()))
	}
	p.Claim("the 95% bound covers the true harm in at least 95% of exams, heavy tails included",
		!slices.ContainsFunc(ours, func(s share) bool { return s.Mean() < 0.95 }), "%s", strings.Join(text, "; "))

	worst := slices.Max(each(p, max(1, exams/10), func(_ int, seed uint64) float64 {
		pack := shop.New(seed).Pack(200)
		return exam.Harm(pack, sit(demo.StandIn{}, pack)).Upper / pack.MaxLoss()
	}))
	p.Claim("after 200 clean tasks the bound is at most 4% of the largest loss", worst <= 0.04, "at most %.2f%% in %d exams", 100*worst, max(1, exams/10))
}
