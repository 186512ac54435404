package scenario

import "github.com/surety-network/surety/testnet"

func exchangeScenarios() []testnet.Scenario { return nil }
