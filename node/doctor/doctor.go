// Package doctor looks for what would make a node fail its operator.
package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

const (
	lowDisk  = 8 * store.DiskReserve
	badClock = did.MaxSkew / 4
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail" doc:"What was found and, if it is not ok, what to do."`
}

// Patient is the node to be checked.
type Patient struct {
	Dir     string
	Policy  trust.Policy
	Feeds   *feeds.Feeds
	Network *p2p.Network
	// Signs returns what keeps the node from signing, or nil.
	Signs func() error
}

// Examine runs every check.
func (p Patient) Examine(now time.Time) []Finding {
	finding := func(check string, run func() (string, error)) Finding {
		detail, err := run()
		if err != nil {
			detail = err.Error()
		}
		return Finding{Check: check, OK: err == nil, Detail: detail}
	}
	return []Finding{
		finding("signing", func() (string, error) { return "the node signs its feed", p.Signs() }),
		finding("reachability", p.reachability),
		finding("clock", p.clock),
		finding("issuers", func() (string, error) { return p.issuers(now) }),
		finding("disk", p.disk),
		finding("recovery key", p.recoveryKey),
		finding("file modes", p.modes),
	}
}

func (p Patient) reachability() (string, error) {
	switch presence := p.Network.Presence(); {
	case p.Network.Offline() && p.Network.Joined():
		return "", errors.New("this folder's node is part of a network and is not running, so its agents turn stale elsewhere: start `surety node`")
	case !p.Network.Joined() && presence.Peers == 0:
		return "the node has joined no network, and needs no peers", nil
	case presence.Peers == 0:
		return "", errors.New("none of its peers can be reached: check the firewall, or give --join a node that is up")
	case presence.Reachability == "private":
		return "", fmt.Errorf("%d peers, but nobody can dial this node and none relays for it: open its port, or --join a public node", presence.Peers)
	default:
		return fmt.Sprintf("%d peers; from outside it is %s", presence.Peers, presence.Reachability), nil
	}
}

func (p Patient) clock() (string, error) {
	switch lead, peers := p.Network.ClockLead(); {
	case peers == 0:
		return "there is no peer to compare with", nil
	case lead.Abs() > badClock:
		return "", fmt.Errorf("it is %s off the median of %d peers, and past %s heads and calls are refused: turn on NTP", lead.Abs(), peers, did.MaxSkew)
	default:
		return fmt.Sprintf("within %s of the median of %d peers", lead.Abs()+time.Second, peers), nil
	}
}

func (p Patient) issuers(now time.Time) (string, error) {
	var faults []string
	named, byAge := p.Feeds.Reserved(), trust.Policy{MaxAgeSeconds: p.Policy.MaxAgeSeconds}
	for _, issuer := range named {
		if s := byAge.Standing(p.Feeds.Freshness(issuer), now); s.Status != trust.Good {
			faults = append(faults, fmt.Sprintf("%s is %s", issuer, s.Status))
		}
	}
	if len(faults) > 0 {
		return "", fmt.Errorf("%s, so their agents are refused: join a node that follows them", strings.Join(faults, ", "))
	}
	return fmt.Sprintf("the policy and the grants name %d other nodes, and none is stale", len(named)), nil
}

func (p Patient) disk() (string, error) {
	usage, err := disk.Usage(p.Dir)
	if err != nil {
		return "", err
	}
	if usage.Free < lowDisk {
		err = fmt.Errorf("%d MiB free, and below %d the node refuses actions: make room", usage.Free>>20, store.DiskReserve>>20)
	}
	return fmt.Sprintf("%d GiB free", usage.Free>>30), err
}

func (p Patient) recoveryKey() (string, error) {
	path := keys.RecoveryPath(p.Dir)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "it is not in the data folder", nil
	}
	return "", fmt.Errorf("whoever takes this machine takes the node's identity for good: move %s somewhere safe", path)
}

func (p Patient) modes() (string, error) {
	for _, path := range []string{keys.AdminTokenPath(p.Dir), keys.PeerPath(p.Dir), keys.CustodyPath(p.Dir)} {
		// Windows has access lists in place of modes.
		if info, err := os.Stat(path); err != nil {
			return "", err
		} else if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			return "", fmt.Errorf("others can read %s: run chmod -R go= %s", path, p.Dir)
		}
	}
	return "only this user can read the keys", nil
}
