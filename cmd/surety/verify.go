package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/settings"
)

func (a *app) verifyCommands() []*cobra.Command {
	return []*cobra.Command{a.verifyCommand(), a.passportCommand(), a.didCommand(), a.introduceCommand(), a.timestampsCommand()}
}

// readFile returns the text of a file that a user saved, or with "-" of standard input.
func readFile(path string, limit int) (data []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	room := 2*limit + 2 // for UTF-16
	if data, err = io.ReadAll(io.LimitReader(file, int64(room)+1)); err == nil && len(data) > room {
		err = fmt.Errorf("%s is over %d KiB", path, limit>>10)
	}
	if err != nil {
		return nil, err
	}
	return settings.Text(data)
}

// policyFile is a flag that reads a verifier's policy.
type policyFile struct {
	policy *trust.Policy
	path   string
}

func (f *policyFile) String() string { return f.path }
func (f *policyFile) Type() string   { return "FILE" }

func (f *policyFile) Set(path string) error {
	data, err := readFile(path, settings.MaxSize)
	if err == nil {
		f.path = path
		*f.policy, err = trust.ParsePolicy(data)
	}
	return err
}

// given returns the policy, or nil if the flag was not set.
func (f *policyFile) given() *trust.Policy {
	if f.path == "" {
		return nil
	}
	return f.policy
}

// checker asks a node only if one was named or the data folder has one, so that verifying creates none.
func (a *app) checker(allowPrivate bool) client.Checker {
	c := client.Checker{Egress: egress.New(allowPrivate)}
	if a.hasNode() {
		c.Node = a.node()
	}
	return c
}

type verifyFlags struct {
	policy                policyFile
	trusted               []string
	offline, allowPrivate bool
}

func (a *app) verifyCommand() *cobra.Command {
	v := verifyFlags{policy: policyFile{policy: new(trust.Policy)}}
	cmd := &cobra.Command{
		Use: "verify FILE|DID", Short: "Judge an agent by your policy, online or offline", Args: cobra.ExactArgs(1),
		Long: `Judge an agent by your policy. FILE is an exported passport, or credentials. A DID,
an id or a name is put to a node.

Exit status: 0 if the agent is accepted, 1 if it is not, 2 if its status is
unknown or stale, or you have not said whom you trust.`,
		Example: `  surety verify passport.json --offline --policy policy.yaml
  surety verify did:webvh:Qm... --trust did:webvh:Qm... --node https://surety.example.com`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.verify(cmd.Context(), args[0], v) },
	}
	f := cmd.Flags()
	f.Var(&v.policy, "policy", "your policy, in JSON or YAML (default: the node's)")
	f.StringSliceVar(&v.trusted, "trust", nil, "`DID` of an issuer to trust, besides those in the policy; repeatable")
	f.BoolVar(&v.offline, "offline", false, "judge FILE by what it holds, with no node and no network")
	f.BoolVar(&v.allowPrivate, "allow-private-targets", false, "for development: fetch status lists over http and from private addresses")
	return a.withNode(cmd)
}

func (v verifyFlags) chosen() (*trust.Policy, error) {
	if len(v.trusted) == 0 {
		return v.policy.given(), nil
	}
	p := v.policy.policy
	if p.TrustedIssuers == nil {
		p.TrustedIssuers = map[string][]string{}
	}
	p.TrustedIssuers[trust.AnyType] = append(p.TrustedIssuers[trust.AnyType], v.trusted...)
	return p, p.Check()
}

func (a *app) verify(ctx context.Context, what string, v verifyFlags) (err error) {
	c := a.checker(v.allowPrivate)
	if c.Offline = v.offline; c.Offline {
		c.Node = nil
	}
	if c.Policy, err = v.chosen(); err != nil {
		return err
	}
	var report trust.Report
	switch file, unread := readFile(what, trust.MaxPassport); {
	case unread == nil:
		report, err = c.File(ctx, file)
	case v.offline:
		return fmt.Errorf("--offline takes the file that `surety passport export` writes: %w", unread)
	case strings.HasPrefix(what, "did:") || errors.Is(unread, os.ErrNotExist) && filepath.Ext(what) != ".json":
		report, err = c.Agent(ctx, what)
	default:
		return unread
	}
	if errors.Is(err, trust.ErrForged) {
		report.Status, report.Reason = trust.Unknown, err.Error()
		return verdict(a.show(report, func() { a.say("Not accepted: %v", err) }), false)
	} else if err != nil {
		return err
	}
	switch err := a.show(report, func() { a.printReport(report) }); {
	case err != nil || report.Accepted:
		return err
	case c.Policy == nil && c.Node == nil && report.Agent.Issuer == "":
		return errors.New("say whose credentials you believe: give --trust DID, or a --policy")
	case report.Status == trust.Unknown || report.Status == trust.Stale:
		return fmt.Errorf("could not tell: the status is %s", report.Status)
	case report.Status == trust.Good && c.Policy == nil && c.Node == nil:
		return fmt.Errorf("the passport is genuine, but anyone can run an issuer: if you believe this one, give --trust %s, or a --policy", report.Agent.Issuer)
	}
	return errNo
}

func (a *app) printReport(r trust.Report) {
	if r.Agent.Name != "" {
		a.say("agent   %s, of %s", r.Agent.Name, r.Agent.Issuer)
	}
	a.say("id      %s", r.Agent.ID)
	status := string(r.Status)
	if !r.AsOf.IsZero() {
		status += fmt.Sprintf(" as of %s (%s ago)", r.AsOf.UTC().Format(time.RFC3339), max(time.Since(r.AsOf), 0).Truncate(time.Second))
	}
	a.say("status  %s", strings.TrimSuffix(status+": "+r.Reason, ": "))
	if len(r.Missing) > 0 {
		a.say("level   %d; the next needs %s", r.Level, strings.Join(r.Missing, " and "))
	} else {
		a.say("level   %d", r.Level)
	}
	if d := r.Deprecated; d != nil {
		a.sayDeprecated(*d)
	}
	var rows [][]string
	for _, at := range r.Attestations {
		counted := "yes"
		if !at.Counted {
			counted = "no: " + at.Reason
		}
		issuer := at.Issuer
		if scids := trust.SCIDs([]string{issuer}); len(scids) > 0 {
			issuer = string(scids[0])
		}
		rows = append(rows, []string{at.Type, issuer, counted})
	}
	if a.say(""); len(rows) > 0 {
		a.table([]string{"credential", "issuer", "counted"}, rows)
		a.say("")
	}
	switch {
	case r.Accepted:
		a.say("Accepted.")
	case len(r.Unmet) > 0:
		a.say("Not accepted: %s.", strings.Join(r.Unmet, "; "))
	default:
		a.say("Not accepted.")
	}
}

func (a *app) sayDeprecated(d trust.Deprecation) {
	notice := "deprecated"
	if !d.Sunset.IsZero() {
		notice += ", to end on " + d.Sunset.Format(time.DateOnly)
	}
	if d.Successor != "" {
		notice += "; use " + d.Successor
	}
	a.say("notice  %s", notice)
}
