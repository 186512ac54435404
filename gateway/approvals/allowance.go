package approvals

import (
	"time"

	"github.com/surety-network/surety/store"
)

const allowances = store.Table[Allowance]("allowances")

// Allowance lets further calls of a tool pass that would each have asked. It
// ends when the tool's definition changes.
type Allowance struct {
	ID string `json:"id"`
	Subject
	Always  bool      `json:"always,omitzero"`
	Left    int       `json:"left,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}

func (s Subject) allowanceKey() string { return s.queue() + digest(s.Tool) }

func (a Allowance) open(now time.Time) bool { return a.Always || a.Left > 0 && now.Before(a.Expires) }

// Allow gives the request's tool an allowance, of more calls or for always.
func (r Request) Allow(tx *store.Tx, now time.Time, more int, always bool) error {
	a := Allowance{ID: newID(), Subject: r.Subject, Always: always}
	if !always {
		a.Left, a.Expires = more, now.Add(r.Lifetime.Duration())
	}
	return allowances.Put(tx, r.allowanceKey(), a)
}

// UseAllowance takes one call from the subject's allowance and returns the
// allowance's id, or "" if there is none.
func (s Subject) UseAllowance(tx *store.Tx, now time.Time) (string, error) {
	a, _, err := allowances.Get(tx, s.allowanceKey())
	if err != nil || a.Pin != s.Pin || !a.open(now) {
		return "", err
	}
	if a.Always {
		return a.ID, nil
	}
	a.Left--
	return a.ID, allowances.Put(tx, s.allowanceKey(), a)
}

// Allowances returns up to limit of those in force, with those of one caller at
// one server together. Next, if others follow, is the after of their page.
func Allowances(tx *store.Tx, now time.Time, after string, limit int) (page []Allowance, next string, err error) {
	err = allowances.Scan(tx, "", after, func(_ string, a Allowance) bool {
		if a.open(now) && len(page) == limit {
			next = page[limit-1].allowanceKey()
		} else if a.open(now) {
			page = append(page, a)
		}
		return next == ""
	})
	return page, next, err
}

// FindAllowance returns the allowance in force with this id.
func FindAllowance(tx *store.Tx, now time.Time, id string) (found Allowance, err error) {
	err = allowances.Scan(tx, "", "", func(_ string, a Allowance) bool {
		found = a
		return a.ID != id
	})
	if err == nil && (found.ID != id || !found.open(now)) {
		err = ErrNotFound
	}
	return found, err
}

// End deletes the allowance.
func (a Allowance) End(tx *store.Tx) error { return allowances.Delete(tx, a.allowanceKey()) }
