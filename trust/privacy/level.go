// Package privacy judges whether data of some sensitivity may go to some
// recipient on somebody's word, and whether an agent labels its sends honestly.
// docs/privacy.md describes the rules.
package privacy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/surety-network/surety/trust/detect"
)

// The levels of data, which are also the clearances of people and agents.
const (
	Public = iota
	Work
	Personal
	Restricted
	Secret
)

// Audience is how widely a recipient shows what it is sent.
type Audience string

// The audiences, from the narrowest.
const (
	Self    Audience = "A"
	Person  Audience = "B"
	Group   Audience = "C"
	Company Audience = "D"
	Outside Audience = "E"
)

// UnmarshalText makes any other audience an error.
func (a *Audience) UnmarshalText(text []byte) error {
	if *a = Audience(strings.ToUpper(string(text))); len(*a) != 1 || *a < Self || *a > Outside {
		return fmt.Errorf("unknown audience %q: use A (oneself), B (one person), C (a group), D (the company) or E (outside)", text)
	}
	return nil
}

// Category is a kind of data, with rules of its own.
type Category string

// The categories.
const (
	General    Category = "general"
	Business   Category = "work"
	CustomerPD Category = "customer_pd"
	Finance    Category = "finance"
	HRLegal    Category = "hr_legal"
	Health     Category = "health"
	Children   Category = "children"
	Secrets    Category = "secrets"
)

// categories lists them from the mildest to the strictest.
func categories() []Category {
	return []Category{General, Business, CustomerPD, Finance, HRLegal, Health, Children, Secrets}
}

// UnmarshalText makes a misspelt category an error.
func (c *Category) UnmarshalText(text []byte) error {
	if *c = Category(strings.ToLower(string(text))); !c.Known() {
		return fmt.Errorf("unknown category %q: use one of %v", text, categories())
	}
	return nil
}

// Known reports whether c is one of the categories.
func (c Category) Known() bool { return slices.Contains(categories(), c) }

// Level returns how sensitive the category is.
func (c Category) Level() int { return c.rules().level }

// Strictest returns the strictest of some categories, and General for none.
func Strictest(some ...Category) Category {
	all, rank := categories(), 0
	for _, c := range some {
		rank = max(rank, slices.Index(all, c))
	}
	return all[rank]
}

// Of returns the category of what the detectors found.
func Of(found detect.Kind) Category {
	switch {
	case found&detect.Secret != 0:
		return Secrets
	case found&detect.Health != 0:
		return Health
	case found&detect.Employment != 0:
		return HRLegal
	case found&(detect.Card|detect.Account|detect.Finances) != 0:
		return Finance
	case found&(detect.Identity|detect.Email|detect.Phone) != 0:
		return CustomerPD
	}
	return General
}

type rules struct {
	level      int
	widest     Audience
	perHour    int // sends without a person; negative for any number
	mismatches int // labels too low, after which sends are frozen
}

func (c Category) rules() rules {
	switch c {
	case Business:
		return rules{Work, Company, -1, 5}
	case CustomerPD:
		return rules{Personal, Person, 10, 3}
	case Finance, HRLegal:
		return rules{Restricted, Self, 3, 2}
	case Health, Children:
		return rules{Restricted, Self, 0, 1}
	case Secrets:
		return rules{Secret, Self, 0, 1}
	}
	return rules{Public, Outside, -1, 5}
}
