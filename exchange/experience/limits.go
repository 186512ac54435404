package experience

import "time"

// Limits of the book, of track records and of audits.
const (
	// ControlShare is the share of advice that is withheld.
	ControlShare = 1.0 / 3
	// Validity is how long an offer or a verdict lasts, and a lie is held against a peer.
	Validity = 90 * 24 * time.Hour
	// MaxSample is how many assignments one question may open.
	MaxSample = 128
	// MaxOffers is how many of a peer's newest offers are looked at.
	MaxOffers = 32

	halfLife = 90 * 24 * time.Hour
	// contradiction is the weight left to an entry's past when a trial rejects it.
	contradiction = 0.25
	// maxScore bounds what one piece of advice adds to an effect: a gain of 1 over the chance of its arm.
	maxScore = 1 / ControlShare

	maxEntries  = 2000 // in the book
	maxEvidence = 64   // assignments that an entry or an offer names
	maxName     = 200
	// window is how many of a node's newest assignments its record covers.
	window = 500
	// A History keeps so many of each. The room past the window is for a record that is a little behind.
	keptCommitments, keptOffers = window + 250, 256
	// maxTopics keeps a record within the room that a card has for it.
	maxTopics, maxRecord = 32, 3 << 10
	// maxLag is how long a record may leave out entries of its feed.
	maxLag = time.Hour
	// auditAlpha bounds the chance that an audit wrongly refutes one figure of a true record.
	auditAlpha = 1e-4
)
