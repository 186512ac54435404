package scenario

import (
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/leaks"
)

func privacyScenarios() []testnet.Scenario {
	return []testnet.Scenario{{Name: "privacy", Summary: "An agent cannot send what it has read to where it does not belong", Script: leaks.Script}}
}
