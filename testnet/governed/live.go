package governed

import "github.com/surety-network/surety/testnet"

func claimLive(*testnet.Play) {}
