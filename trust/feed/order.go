package feed

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

const orderType = "SuretyOwnerOrder"

// Action is what an owner orders.
type Action string

// An ending is final; of the others, the highest number wins.
const (
	End     Action = "end"
	Suspend Action = "suspend"
	Resume  Action = "resume"
)

// Order is an owner's word on its agent, signed by the control key. It needs
// nothing from the agent's node, so any node can take and spread it. It is no
// credential, because it must never expire.
type Order struct {
	Type   string   `json:"type"`
	Agent  did.SCID `json:"agent"`
	Action Action   `json:"action"`
	Number uint64   `json:"number"`
	Reason string   `json:"reason,omitzero"`
}

// Sign returns the order as canonical JSON.
func (o Order) Sign(control proof.SecretKey, now time.Time) (string, error) {
	o.Type = orderType
	if err := o.check(); err != nil {
		return "", err
	}
	data, err := did.KeySigner(control).Sign(o, proof.Invocation, now)
	return string(data), err
}

// SignedOrder is an order with the key that signed it. It counts if that is the
// agent's control key.
type SignedOrder struct {
	Order
	Key  proof.PublicKey `json:"key"`
	Time time.Time       `json:"time"`
	Text string          `json:"text"` // as signed
}

// VerifyOrder checks an order's form and signature.
func VerifyOrder(text string) (SignedOrder, error) {
	if len(text) > MaxOrder {
		return SignedOrder{}, fmt.Errorf("an order has at most %d bytes", MaxOrder)
	}
	secured, err := proof.Parse([]byte(text))
	if err != nil {
		return SignedOrder{}, err
	}
	p := secured.Proofs[0]
	o := SignedOrder{Text: text, Time: p.Created}
	if err := json.Unmarshal(secured.Body, &o.Order, json.RejectUnknownMembers(true)); err != nil {
		return SignedOrder{}, err
	}
	if o.Key, err = did.ParseKey(p.Method); err != nil {
		return SignedOrder{}, err
	}
	if err := errors.Join(o.check(), p.Verify(secured.Body, o.Key, proof.Invocation)); err != nil {
		return SignedOrder{}, err
	}
	return o, nil
}

func (o Order) check() error {
	switch {
	case o.Type != orderType || !o.Agent.Valid():
		return fmt.Errorf("an order has the type %s and an agent's id", orderType)
	case o.Action != End && o.Action != Suspend && o.Action != Resume:
		return errors.New("an order's action is end, suspend or resume")
	case len(o.Reason) > MaxText:
		return fmt.Errorf("a reason has at most %d bytes", MaxText)
	}
	return nil
}

// Overrides reports whether o, signed by the agent's current control key, beats
// the order held so far. The ranking is total, so all nodes keep the same one.
func (o SignedOrder) Overrides(held SignedOrder) bool {
	switch {
	case held.Action == End && o.Key != held.Key:
		return false
	case (o.Action == End) != (held.Action == End):
		return o.Action == End
	case o.Key != held.Key:
		return true
	case o.Number != held.Number:
		return o.Number > held.Number
	case o.Action != held.Action:
		return o.Action == Suspend
	}
	return o.Text < held.Text
}
