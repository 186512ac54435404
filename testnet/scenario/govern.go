package scenario

import (
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/governed"
)

func governScenarios() []testnet.Scenario {
	return []testnet.Scenario{{Name: "govern", Summary: "Exams, harm budgets and drift in the simulated shop", Script: governed.Play}}
}
