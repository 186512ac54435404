package scenario

import (
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/money"
	"github.com/surety-network/surety/testnet/reproduce"
)

func moneyScenarios() []testnet.Scenario {
	return []testnet.Scenario{
		{Name: "spend", Summary: "Receipts against claims: late, repeated, out of order, and concealed", Script: money.Spend},
		{Name: "jobs", Summary: "Bulk jobs: the floor, the forecast, the checker and the owner's bounds", Script: money.Jobs},
		Reproduce(),
	}
}

// Reproduce returns the scenario that is also a command of its own.
func Reproduce() testnet.Scenario {
	return testnet.Scenario{Name: "reproduce", Summary: "Play twelve agents on four nodes, and check thirteen claims", Script: reproduce.Play}
}
