package directory

import (
	"context"
	"maps"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/trust/did"
)

const (
	recheckAfter = 6 * time.Hour
	retryAfter   = 15 * time.Minute
	probeTime    = 10 * time.Second
	// Cards are free to make, so what they make this node dial is paced: a few
	// after each look at the directory, and otherwise one a minute.
	probeEvery = time.Minute
	probeBurst = 8
	lookEvery  = 5 * time.Second
)

// Prober reaches other nodes.
type Prober interface {
	// Connected reports whether the peer is connected and calls itself node.
	Connected(node did.SCID, peerID string) bool
	// Reach checks that the peer at addrs answers as node.
	Reach(ctx context.Context, node did.SCID, addrs []string) error
	// Fetch gets a URL that a stranger chose.
	Fetch(ctx context.Context, url string, limit int64) ([]byte, error)
}

// Run checks the domain and reachability of each listed node, when its card
// first comes and then a few times a day, until ctx ends.
func (d *Directory) Run(ctx context.Context) error {
	pace, looks := rate.NewLimiter(rate.Every(probeEvery), probeBurst), rate.NewLimiter(rate.Every(lookEvery), probeBurst)
	for extra := 0; looks.Wait(ctx) == nil; {
		changed := d.feeds.Changed()
		for _, node := range d.feeds.Issuers() {
			if extra <= 0 && pace.Tokens() < 1 {
				break
			}
			if e, due := d.due(node); due && (extra > 0 || pace.Allow()) {
				extra--
				d.probe(ctx, node, e.card)
			}
		}
		d.forget()
		select {
		case <-ctx.Done():
		case <-changed: // the node's own head is renewed each minute
		case <-d.asked:
			extra = probeBurst
		}
	}
	return nil
}

// Hurry lets Run check a few more nodes at once, as someone is looking.
func (d *Directory) Hurry() {
	select {
	case d.asked <- struct{}{}:
	default:
	}
}

func (d *Directory) due(node did.SCID) (entry, bool) {
	now := time.Now()
	e, err := d.entry(node, now)
	wait := recheckAfter
	if !e.reachable || !e.domain && e.card.URL != "" {
		wait = retryAfter
	}
	return e, err == nil && node != d.feeds.Self() && now.Before(e.until) && now.Sub(e.probed) > wait
}

func (d *Directory) probe(ctx context.Context, node did.SCID, card Card) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	domain := card.URL != "" && d.servesLog(ctx, node, card.URL)
	reachable := d.prober.Connected(node, card.PeerID) || d.prober.Reach(ctx, node, card.Addrs) == nil
	d.mu.Lock()
	defer d.mu.Unlock()
	if e := d.entries[node]; e.card.URL == card.URL && e.card.PeerID == card.PeerID {
		if e.probed, e.domain, e.reachable = time.Now(), domain, reachable; reachable {
			e.lastOK = e.probed.UTC().Truncate(time.Second)
		}
		d.entries[node] = e
	}
}

func (d *Directory) servesLog(ctx context.Context, node did.SCID, url string) bool {
	data, err := d.prober.Fetch(ctx, strings.TrimSuffix(url, "/")+"/.well-known/did.jsonl", did.MaxLog)
	if err != nil {
		return false
	}
	served, err := did.VerifyIdentity(data, time.Now())
	return err == nil && served.SCID == node
}

// forget drops the entries of feeds that are no longer held.
func (d *Directory) forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.entries, func(node did.SCID, _ entry) bool { return !d.feeds.Mark(node).Card })
}
