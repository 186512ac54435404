package steward

import (
	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
)

// LastTerms returns the terms last filed for one of this node's agents, or nil.
// They need not be in force: receipts still come in after an agent is stopped.
func (s *Steward) LastTerms(id did.SCID) (*mandate.Terms, error) {
	filed, found, err := filings.Read(s.Registry.DB, string(id))
	if !found {
		return nil, err
	}
	record, err := s.feeds.Record(s.feeds.Self(), filed.Filed)
	if record == nil {
		return nil, err
	}
	terms := &mandate.Terms{}
	return terms, json.Unmarshal(mcp.Get(record, "credentialSubject", "signed", "credentialSubject"), terms)
}
