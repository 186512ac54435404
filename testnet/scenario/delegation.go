package scenario

import (
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/kin"
)

func delegationScenarios() []testnet.Scenario {
	return []testnet.Scenario{
		{Name: "descendants", Summary: "A child turns bad, is quarantined everywhere, and earns its way back", Script: kin.Descendants},
		{Name: "lab", Summary: "Children learn to normalise data and propose rules, some of them bad", Script: kin.Lab},
	}
}
