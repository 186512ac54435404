package p2p

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// errIdle ends a pull that brings nothing: another peer got there first, or this one stalls.
var errIdle = errors.New("the peer sends nothing new")

// syncLoop compares all feeds with one peer after another.
func (n *Network) syncLoop(ctx context.Context) {
	for sleep(ctx, n.cfg.SyncInterval) {
		for _, p := range n.sample(1) {
			n.schedule(p, "")
		}
	}
}

// schedule has one issuer's feed pulled from a peer or, with "", all feeds
// compared. Each peer has one puller, so a slow one holds up no other.
func (n *Network) schedule(p peer.ID, issuer did.SCID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	l, ok := n.peers[p]
	switch {
	case !ok:
		return
	case issuer == "" || len(l.wants) >= marksPerPage:
		l.compare = true
	default:
		l.wants[issuer] = struct{}{}
	}
	if !l.busy {
		l.busy = true
		n.tasks.start(func(ctx context.Context) { n.work(ctx, p, l) })
	}
}

func (n *Network) work(ctx context.Context, p peer.ID, l *link) {
	for {
		n.mu.Lock()
		compare, wants := l.compare, slices.Collect(maps.Keys(l.wants))
		l.compare, l.busy = false, compare || len(wants) > 0
		clear(l.wants)
		n.mu.Unlock()
		switch {
		case compare:
			n.report(p, n.compare(ctx, p))
		case len(wants) > 0:
			n.report(p, n.pull(ctx, p, wants...))
		default:
			return
		}
	}
}

// compare asks a peer what it holds, and pulls what this node lacks.
func (n *Network) compare(ctx context.Context, p peer.ID) error {
	var theirs []feed.Mark
	err := n.ask(ctx, p, request{Op: opMarks}, func(r reply) error {
		if theirs = append(theirs, r.Marks...); len(r.Marks) == 0 || len(theirs) > maxMarks {
			return fmt.Errorf("it sent an empty page, or more than %d marks", maxMarks)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Taking turns spares a newcomer pulling everything from all its peers at
	// once. The wait is short, so that a slow peer cannot keep the others out.
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
	case <-time.After(2 * time.Second):
	}
	return n.catchUp(ctx, p, theirs)
}

// branch is a state of a feed, other than this node's, that a peer holds. Its
// entries are pulled once, for their revocations.
type branch struct {
	peer   peer.ID
	issuer did.SCID
	root   string
}

// catchUp pulls from a peer whatever its marks show that this node lacks.
func (n *Network) catchUp(ctx context.Context, p peer.ID, theirs []feed.Mark) error {
	var named, strangers []feed.Mark
	newcomers := int(n.allowance(p).newcomers.Tokens())
	for _, mark := range theirs {
		have := n.feeds.Mark(mark.Issuer)
		if !mark.Issuer.Valid() || !mark.Adds(have) {
			continue
		}
		if mark.Diverges(have) {
			if seen, _ := n.branches.ContainsOrAdd(branch{p, mark.Issuer, mark.Root}, struct{}{}); !seen {
				have.Size = 0 // where the branches part is not known
			}
		}
		switch {
		case n.feeds.Named(mark.Issuer):
			named = append(named, have)
		case have.Version > 0:
			strangers = append(strangers, have)
		case newcomers > 0 && n.feeds.HasRoom(mark.Issuer):
			strangers, newcomers = append(strangers, have), newcomers-1
		}
	}
	for page := range slices.Chunk(append(named, strangers...), marksPerPage) {
		if err := n.pullFrom(ctx, p, page); err != nil {
			return err
		}
	}
	return nil
}

// pull brings the issuers' feeds up to a peer's.
func (n *Network) pull(ctx context.Context, p peer.ID, issuers ...did.SCID) error {
	marks := make([]feed.Mark, len(issuers))
	for i, issuer := range issuers {
		marks[i] = n.feeds.Mark(issuer)
	}
	return n.pullFrom(ctx, p, marks)
}

// pullFrom asks for what follows each mark, again where the answer showed that
// the pull must start elsewhere, and then passes the news on.
func (n *Network) pullFrom(ctx context.Context, p peer.ID, marks []feed.Mark) error {
	news := map[did.SCID]feed.Mark{}
	defer func() { n.gossip.relay(news) }()
	for attempt := 0; len(marks) > 0 && attempt < 3; attempt++ {
		run := newPullRun(n, p, marks, news)
		if err := n.ask(ctx, p, request{Op: opPull, Marks: marks}, func(r reply) error { return run.take(ctx, r) }); err != nil {
			return err
		}
		marks = marks[:0]
		for issuer, again := range run.again {
			if mark := n.feeds.Mark(issuer); again && mark != run.from[issuer] {
				marks = append(marks, mark)
			}
		}
	}
	return nil
}

// pullRun is the state of one pull.
type pullRun struct {
	n     *Network
	peer  peer.ID
	from  map[did.SCID]feed.Mark // what was asked
	again map[did.SCID]bool
	news  map[did.SCID]feed.Mark // feeds that changed, as they were before

	idleSegments, idleUpdates int
}

func newPullRun(n *Network, p peer.ID, marks []feed.Mark, news map[did.SCID]feed.Mark) *pullRun {
	run := &pullRun{n: n, peer: p, from: map[did.SCID]feed.Mark{}, again: map[did.SCID]bool{}, news: news}
	for _, mark := range marks {
		run.from[mark.Issuer] = mark
	}
	return run
}

func (r *pullRun) take(ctx context.Context, m reply) error {
	if m.Update == nil || r.from[m.Update.Issuer].Issuer == "" {
		return fmt.Errorf("%w: a reply that was not asked for", errMalformed)
	}
	n, u := r.n, *m.Update
	var out feeds.Outcome
	err := n.awaitAllowance(ctx, r.peer, u.Issuer, m.size)
	if err == nil {
		out, err = n.feeds.Ingest(u, time.Now())
	}
	switch _, future := errors.AsType[*did.FutureError](err); {
	case future:
		n.log.Warn("refused a head from the future", "issuer", u.Issuer, "cause", err)
	case err != nil && !passable(err):
		return err
	}
	n.observe(out)
	r.again[u.Issuer] = out.Behind || r.again[u.Issuer] && u.Segment == nil
	if out.Before != out.After {
		if _, noted := r.news[u.Issuer]; !noted {
			r.news[u.Issuer] = out.Before
		}
		r.idleSegments = 0
		return nil
	}
	// Segments of another branch move no mark, and still bring their revocations.
	if midway := u.Segment != nil && u.Segment.Span != nil && len(u.Segment.Span.Right) > 0; midway && !out.After.Fork && u.Issuer != n.feeds.Self() {
		r.idleSegments++
	}
	if r.idleUpdates++; r.idleSegments > maxIdleSegments || r.idleUpdates > maxIdleUpdates+len(r.from) {
		return errIdle
	}
	return nil
}

// awaitAllowance charges a stranger's update to the peer that brings it and to the shared bandwidth.
func (n *Network) awaitAllowance(ctx context.Context, p peer.ID, issuer did.SCID, size int) error {
	if n.feeds.Named(issuer) {
		return nil
	}
	a := n.allowance(p)
	if n.feeds.Mark(issuer).Version == 0 && !a.newcomers.Allow() {
		return feeds.ErrFull
	}
	return errors.Join(a.strangers.WaitN(ctx, size), n.bandwidth.WaitN(ctx, size))
}

// observe tells the operator of the changes that need a person's eye.
func (n *Network) observe(out feeds.Outcome) {
	if out.After.Fork && !out.Before.Fork {
		n.log.Warn("an issuer has signed two histories; its credentials count for nothing until it recovers", "issuer", out.After.Issuer)
	}
	if out.Before.Version > 0 && out.After.Version > out.Before.Version {
		n.log.Info("an issuer has changed its key", "issuer", out.After.Issuer)
	}
}
