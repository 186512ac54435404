package scenario

import "github.com/surety-network/surety/testnet"

func privacyScenarios() []testnet.Scenario { return nil }
