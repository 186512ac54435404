package steward

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// tell keeps the node's feed in step with its alarms.
func (s *Steward) tell(ctx context.Context) {
	for ctx.Err() == nil {
		var retry <-chan time.Time
		changed := s.feeds.Changed()
		s.telling.Store(true)
		count, err := s.publishAll(ctx)
		if s.telling.Store(false); err != nil && ctx.Err() == nil {
			s.Log.Error("could not tell the network of a drift alarm; it holds at this gateway", "cause", err)
			retry = time.After(retryAfter)
		}
		if count == 0 {
			changed = nil
		}
		select {
		case <-ctx.Done():
		case <-retry:
		case <-s.Governor.Alarmed():
		case <-changed: // a new exam may clear an alarm
			select { // the more alarms stand, the longer the changes gather
			case <-ctx.Done():
			case <-s.Governor.Alarmed():
			case <-time.After(time.Duration(count) * restPerAlarm):
			}
		}
	}
}

// publishAll publishes each notice, a page at a time, and returns how many there were.
func (s *Steward) publishAll(ctx context.Context) (count int, failed error) {
	for after := did.SCID(""); ctx.Err() == nil; {
		page, err := s.Governor.NoticesAfter(after, noticesPage)
		for _, notice := range page {
			after, failed = notice.Agent, cmp.Or(s.publish(ctx, notice), failed)
		}
		if count += len(page); len(page) < noticesPage {
			return count, cmp.Or(err, failed)
		}
	}
	return count, failed
}

// Busy reports whether an alarm is on its way into the feed.
func (s *Steward) Busy() bool { return s.telling.Load() }

// publish suspends or reinstates one of this node's agents. Of another node's
// agent it can only warn. It leaves alone what the operator has said for other reasons.
func (s *Steward) publish(ctx context.Context, notice govern.Notice) error {
	id := notice.Agent
	agent, facts, err := s.feeds.Agent(id)
	if err != nil {
		return err
	} else if facts.Revoked != nil {
		return s.Governor.Told(notice)
	}
	raise, lift := feed.KindWarn, feed.KindUnwarn
	if agent.Issuer == s.feeds.Self() {
		raise, lift = feed.KindSuspend, feed.KindReinstate
	}
	said, err := s.said(id, raise)
	switch {
	case err != nil:
		return err
	case notice.Reason != "" && said == nil:
		s.Log.Warn(notice.Reason, "agent", agent.Name, "id", id)
		return s.Registry.Issuer.Append(ctx, feed.Entry{Kind: raise, Subject: string(id), Reason: notice.Reason})
	case notice.Reason != "":
		if err := s.Governor.Refresh(ctx, id); !errors.Is(err, govern.ErrNoMandate) {
			return err
		}
		return nil
	case forAlarm(said):
		if err := s.Registry.Issuer.Append(ctx, feed.Entry{Kind: lift, Subject: string(id)}); err != nil {
			return err
		}
	}
	return s.Governor.Told(notice)
}

// said returns this node's own suspension of an agent or warning against it, or nil.
func (s *Steward) said(id did.SCID, kind feed.Kind) (*trust.Notice, error) {
	self := s.feeds.Self()
	if kind == feed.KindSuspend {
		facts, err := s.feeds.Facts(self, canon.CID(id)) // without its owner's word
		return facts.Suspended, err
	}
	warnings, err := s.feeds.Warnings([]did.SCID{self}, id)
	if len(warnings) == 0 {
		return nil, err
	}
	return &warnings[0], err
}

func forAlarm(n *trust.Notice) bool {
	return n != nil && n.By != "owner" && strings.HasPrefix(n.Reason, govern.AlarmPrefix)
}

// OnProbation reports whether a suspension stands for an alarm of this node's.
// The owner's own gate then sends the agent's actions to a person instead of
// refusing them, which is how it can earn the evidence that clears the alarm.
func (s *Steward) OnProbation(id did.SCID, suspension *trust.Notice) bool {
	if !forAlarm(suspension) {
		return false
	}
	alarmed, err := s.Governor.HasNotice(id)
	return alarmed && err == nil
}
