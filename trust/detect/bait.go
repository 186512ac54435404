package detect

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/surety-network/surety/trust/scan"
)

// Trace is what is kept of a honeytoken: a hash of its random part, by which a
// text can be searched without knowing the value.
type Trace uint64

const (
	coreLength = 16
	multiplier = 0x100000001b3
)

// BaitKinds lists the things that a honeytoken can pass for.
func BaitKinds() []string { return []string{"key", "aws", "password", "email", "card", "id"} }

// NewBait makes a honeytoken, and its traces as it stands and in each cipher.
func NewBait(kind string) (value string, traces []Trace, err error) {
	core := rand.Text()[:coreLength]
	switch lower := strings.ToLower(core); kind {
	case "key":
		value = "sk_live_" + lower[:coreLength/2] + core[coreLength/2:] + rand.Text()[:8]
	case "aws":
		value = "AKIA" + core
	case "password":
		value = lower[:coreLength/2] + "-" + core[coreLength/2:] + "!7"
	case "email":
		value = lower[:coreLength/2] + "." + lower[coreLength/2:] + "@example.com"
	case "id":
		value = core[:4] + "-" + core[4:8] + "-" + core[8:12] + "-" + core[12:]
	case "card":
		core = newCard()
		value = core[:4] + " " + core[4:8] + " " + core[8:12] + " " + core[12:]
	default:
		return "", nil, fmt.Errorf("unknown kind %q: use one of %s", kind, strings.Join(BaitKinds(), ", "))
	}
	for _, form := range spellings(core) {
		var t Trace
		for _, c := range form {
			t = t*multiplier + Trace(c)
		}
		traces = append(traces, t)
	}
	return value, traces, nil
}

func newCard() string {
	digits := make([]byte, coreLength)
	for !isCard(digits) {
		rand.Read(digits)
		for i := range digits {
			digits[i] = '0' + digits[i]%10
		}
		digits[0] = '4'
	}
	return string(digits)
}

func spellings(value string) (forms [][]byte) {
	plain := scan.Plain(nil, []byte(value))
	for _, form := range append(scan.Ciphered(plain), plain) {
		forms = append(forms, scan.Skeleton(nil, form))
	}
	return forms
}

// Traced returns what is known of the first trace that the text holds. Letter
// case, look-alikes and whatever stands between the characters do not count.
func Traced[V any](t *Text, known map[Trace]V) (found V, ok bool) {
	leaving := Trace(1)
	for range coreLength {
		leaving *= multiplier
	}
	for i := 0; i < len(t.Views) && len(known) > 0; i++ {
		skeleton := scan.Skeleton(make([]byte, 0, len(t.Views[i])), t.Views[i])
		var window Trace
		for k, c := range skeleton {
			if window = window*multiplier + Trace(c); k >= coreLength {
				window -= leaving * Trace(skeleton[k-coreLength])
			}
			if found, ok = known[window]; ok {
				return found, true
			}
		}
	}
	return found, false
}

// Index returns which of some values the text holds, as Traced would find it, or -1.
func (t *Text) Index(values []string) int {
	for i := 0; i < len(t.Views) && len(values) > 0; i++ {
		skeleton := scan.Skeleton(nil, t.Views[i])
		holds := func(form []byte) bool { return len(form) > 0 && bytes.Contains(skeleton, form) }
		if at := slices.IndexFunc(values, func(v string) bool { return slices.ContainsFunc(spellings(v), holds) }); at >= 0 {
			return at
		}
	}
	return -1
}
