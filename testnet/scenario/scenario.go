// Package scenario holds the scripts of `surety testnet run`.
package scenario

import (
	"slices"

	"github.com/surety-network/surety/testnet"
)

// All returns every scenario.
func All() []testnet.Scenario {
	return slices.Concat([]testnet.Scenario{
		{Name: "revocation", Summary: "Join, passport, gateway, revocation, and kill -9", Script: revocation},
		{Name: "partners", Summary: "Two companies admit each other's agents, then cut them off", Script: partners},
		{Name: "partition", Summary: "Split the network, revoke on both sides, heal", Script: partition, Simulated: true},
		{Name: "churn", Summary: "A third of the nodes down at any time, and 20% of packets lost", Script: churn, Simulated: true},
		{Name: "kill-switch", Summary: "An owner stops an agent whose home node is gone", Script: killSwitch, Simulated: true},
		{Name: "key-theft", Summary: "A thief signs with a node's old key, then with its current one", Script: keyTheft, Simulated: true},
		{Name: "fork", Summary: "One key signs two histories", Script: fork, Simulated: true},
		{Name: "restore", Summary: "A node comes back from an old backup", Script: restore, Simulated: true},
		{Name: "sybil", Summary: "10,000 made-up identities flood one node", Script: sybil},
		{Name: "nat", Summary: "Nodes behind NAT, by punched holes and by relay", Script: nat, Simulated: true},
		{Name: "soak", Summary: "Five processes under mixed load, with 100 random kill -9s", Script: soak},
	}, governScenarios(), exchangeScenarios(), delegationScenarios(), moneyScenarios(), privacyScenarios())
}
