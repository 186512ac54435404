package scenario

import (
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/learning"
)

func exchangeScenarios() []testnet.Scenario {
	return []testnet.Scenario{
		{Name: "exchange", Summary: "Nodes learn from each other, and nothing from those that lie", Script: learning.Exchange},
		{Name: "tokens", Summary: "Five tiers of model, and the node's advice, by total cost", Script: learning.Tokens},
	}
}
