package scenario

import "github.com/surety-network/surety/testnet"

func governScenarios() []testnet.Scenario { return nil }
