package feed

// Limits of the wire format. An honest node never exceeds them.
const (
	// MaxEntry bounds one entry; only an agent's DID log comes near it.
	MaxEntry = 384 << 10
	// MaxEntries bounds the entries of a segment, and MaxSegment their bytes
	// unless there is only one.
	MaxEntries = 512
	MaxSegment = 192 << 10
	// MaxText bounds a reason or a name.
	MaxText = 200
	// MaxCard bounds a node's card.
	MaxCard = 8 << 10
	// MaxOrder bounds an owner's order, and MaxOrders those in one update.
	MaxOrder  = 4 << 10
	MaxOrders = 64

	maxTime = 1 << 37
)
