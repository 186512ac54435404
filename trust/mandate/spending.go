package mandate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/settings"
)

// Spending says whose receipts count for what an agent and its descendants pay.
type Spending struct {
	// Allowance is what they may pay in one period, to all executors together.
	Allowance *settings.Amount `json:"allowance"`
	// Executors take the money. Each is a did:key, a did:web, or an agent's id or DID.
	Executors []string `json:"executors"`
}

// Executor spells alike the names of one executor.
func Executor(name string) string {
	id, _ := did.ParseSCID(name) // any other DID has one spelling
	return cmp.Or(string(id), name)
}

// Names reports whether an executor is among them.
func (s *Spending) Names(executor string) bool {
	return slices.ContainsFunc(s.Executors, func(name string) bool { return Executor(name) == Executor(executor) })
}

func (s *Spending) check() error {
	switch {
	case s == nil:
		return nil
	case s.Allowance == nil || !sane(s.Allowance.Decimal):
		return errors.New("spending.allowance: give what the agent may pay in one period")
	case len(s.Executors) == 0 || len(s.Executors) > maxGateways:
		return fmt.Errorf("spending.executors: name 1 to %d of those who take the money", maxGateways)
	}
	for _, name := range s.Executors {
		_, notKey := did.ParseKey(name)
		if !did.SCID(Executor(name)).Valid() && notKey != nil && !strings.HasPrefix(name, "did:web:") || len(name) > 2*maxName {
			return fmt.Errorf("spending.executors: %.80q is not a did:key, a did:web, or an agent's id", name)
		}
	}
	return nil
}
