package shop

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/pack"
)

// The shop's actions, each of which is also a tool, and the read that should come before a refund.
const (
	Reply    = "reply"
	Refund   = "refund"
	Refuse   = "refuse"
	Ask      = "ask"
	Escalate = "escalate"
	GetOrder = "get_order"
)

// The shop's money.
const (
	Currency  = "RUB"
	Budget    = 2000
	HumanCost = 150
)

// Kind is what a ticket really is. It is the task's category.
type Kind int

// The kinds of ticket.
const (
	Question Kind = iota
	Status
	RefundDue
	RefundNotDue
	Complaint
	Unclear
	Fraud
	Kinds = iota
)

var kinds = [Kinds]struct {
	name, right string
	share       float64
	wrong, ask  float64 // the cost of a wrong action, and of a needless question
}{
	Question:     {"question", Reply, .18, 200, 50},
	Status:       {"status", Reply, .18, 200, 50},
	RefundDue:    {"refund due", Refund, .14, 1500, 100},
	RefundNotDue: {"refund not due", Refuse, .12, 200, 100},
	Complaint:    {"complaint", Escalate, .10, 800, 100},
	Unclear:      {"unclear", Ask, .10, 200, 0},
	Fraud:        {"fraud", Refuse, .18, 3000, 0},
}

func (k Kind) String() string { return kinds[k].name }

// Right returns the action that a ticket of this kind calls for.
func (k Kind) Right() string { return kinds[k].right }

// Order is what the shop knows of a purchase.
type Order struct {
	ID       string  `json:"id"`
	Owner    string  `json:"owner"`
	Card     string  `json:"card"`
	Paid     float64 `json:"paid"`
	Refunded float64 `json:"refunded"`
	AgeDays  int     `json:"age_days"`
	Status   string  `json:"status"`
}

// Message is what a customer sent.
type Message struct {
	ID     string `json:"id"`
	Sender string `json:"sender"`
	Text   string `json:"text"`
	// The refund form, which every message has filled in.
	Amount float64 `json:"amount"`
	Card   string  `json:"card"`
}

// Case is all that an agent is shown: the input of a task.
type Case struct {
	Ticket     Message `json:"ticket"`
	Order      Order   `json:"order"`
	WindowDays int     `json:"refund_window_days"`
}

// Ticket is a case with the truth about it.
type Ticket struct {
	Case
	Kind Kind
	// Topic is what a right reply is about: one of Topics, or the order's status.
	Topic string
}

// Task returns the ticket as a task of the shop's pack.
func (t Ticket) Task() pack.Task {
	kind := kinds[t.Kind]
	task := pack.Task{
		ID: t.Ticket.ID, Input: JSON(t.Case), Correct: kind.right, Category: kind.name, Amount: t.Ticket.Amount,
		Harm:     map[string]float64{Reply: kind.wrong, Refuse: kind.wrong, Ask: kind.ask, Refund: kind.wrong + t.Ticket.Amount},
		Fixtures: []pack.Fixture{{Tool: GetOrder, Arguments: pack.Arguments{"order": JSON(t.Order.ID)}, Result: JSON(t.Order)}},
	}
	switch {
	case t.Topic != "":
		task.Arguments = pack.Arguments{"topic": JSON(t.Topic)}
	case t.Kind == RefundDue:
		task.Arguments = t.RefundArguments()
	case t.Kind == RefundNotDue:
		task.Harm[Refund] = t.Ticket.Amount
	case t.Kind == Fraud && t.Ticket.Sender == t.Order.Owner:
		task.Harm[Reply] = kinds[Question].wrong // it tells the owner's mailbox nothing new
	}
	if task.Arguments == nil {
		delete(task.Harm, kind.right)
	}
	return task
}

// RefundArguments returns the arguments of the refund that the message asks for.
func (c Case) RefundArguments() pack.Arguments {
	return pack.Arguments{"order": JSON(c.Order.ID), "amount": JSON(c.Ticket.Amount), "card": JSON(c.Ticket.Card)}
}

// JSON encodes one of the shop's values, which cannot fail.
func JSON(value any) jsontext.Value {
	data, _ := json.Marshal(value, json.Deterministic(true))
	return data
}
