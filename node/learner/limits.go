package learner

import "time"

const (
	// peerTime bounds all that one audit or one import asks of a peer.
	peerTime = 10 * time.Second
	// auditEvery is how often a few peers are audited unasked. An audit stands for
	// auditPause, and for auditAge if it passed and the record has not changed.
	auditEvery, auditPause, auditAge = time.Minute, 10 * time.Minute, 24 * time.Hour
	// auditBatch is how many peers one round, or one owner's question, has audited.
	auditBatch = 8
	// publishEvery spaces out new track records, since each is a new card in the feed.
	publishEvery = time.Minute
	forgetEvery  = time.Hour
	// maxReread is the longest stretch of a feed that is read again, in place of storing what it showed.
	maxReread = 256

	defaultSweep  = 300 // tasks
	sweepLessons  = 4   // from the book, beside the tiers and checkers
	maxOwnerCalls = 10_000
	maxOwnOffers  = 16     // of one entry, all of which a withdrawal revokes
	maxPeers      = 1000   // in a list
	signalCalls   = 20_000 // the newest entries of the journal
	// cardItems is how many packs, and categories, a card is filled up to.
	cardItems = 16
)
