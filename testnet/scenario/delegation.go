package scenario

import "github.com/surety-network/surety/testnet"

func delegationScenarios() []testnet.Scenario { return nil }
