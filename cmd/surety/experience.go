package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/trust/canon"
)

// importFailures is how many of a peer's offers may fail before an import gives up on the rest.
const importFailures = 3

// calls makes a command that makes one call and prints its answer.
func calls[Out any](a *app, use, short string, args cobra.PositionalArgs, call func(context.Context, []string) (Out, error), text func(Out)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		out, err := call(cmd.Context(), args)
		if err != nil {
			return err
		}
		return a.show(out, func() { text(out) })
	}}
}

func (a *app) experienceCommand() *cobra.Command {
	cmd := a.bookCommand()
	cmd.AddCommand(
		calls(a, "share [ENTRY...]", "Offer proven recipes (default: all) and publish the track record", cobra.ArbitraryArgs,
			func(ctx context.Context, args []string) (learner.Sharing, error) {
				var req api.ShareRequest
				for _, id := range args {
					req.Lessons = append(req.Lessons, canon.CID(id))
				}
				return client.Post[learner.Sharing](ctx, a.node(), "/v1/experience/share", req)
			}, a.printSharing),
		calls(a, "unshare", "Stop publishing the track record and answering audits", cobra.NoArgs,
			func(ctx context.Context, _ []string) (learner.Sharing, error) {
				return client.Post[learner.Sharing](ctx, a.node(), "/v1/experience/unshare", nil)
			}, a.printSharing),
		calls(a, "record", "Show this node's track record", cobra.NoArgs,
			func(ctx context.Context, _ []string) (learner.Sharing, error) {
				return client.Get[learner.Sharing](ctx, a.node(), "/v1/experience/track-record")
			}, a.printSharing),
		calls(a, "withdraw ENTRY", "Withdraw a recipe, here and from every node that took it", cobra.ExactArgs(1),
			func(ctx context.Context, args []string) (experience.Lesson, error) {
				return client.Post[experience.Lesson](ctx, a.node(), "/v1/experience/lessons/"+url.PathEscape(args[0])+"/withdraw", nil)
			}, func(l experience.Lesson) { a.printLessons(l) }),
		calls(a, "offers PEER", "List the recipes that a peer shares", cobra.ExactArgs(1),
			func(ctx context.Context, args []string) (api.Offers, error) { return offersOf(ctx, a.node(), args[0]) }, a.printOffers),
		a.noteCommand(), a.sharersCommand(), a.auditPeerCommand(), a.importCommand())
	return a.withNode(cmd)
}

func (a *app) bookCommand() *cobra.Command {
	var field, after string
	cmd := calls(a, "experience", "Read the experience book, share it, and import peers' recipes", cobra.NoArgs,
		func(ctx context.Context, _ []string) (learner.Book, error) {
			return client.Get[learner.Book](ctx, a.node(), "/v1/experience?"+url.Values{"field": {field}, "after": {after}}.Encode())
		},
		func(book learner.Book) {
			if a.printLessons(book.Lessons...); field == "" {
				a.sayMore("experience --after", string(book.Next))
			} else {
				a.sayMore("experience --pack "+shellWord(field)+" --after", string(book.Next))
			}
		})
	cmd.Flags().StringVar(&field, "pack", "", "list only the recipes for the pack of this `NAME`")
	cmd.Flags().StringVar(&after, "after", "", "list the entries after this `ENTRY`, 200 at a time")
	return cmd
}

func (a *app) sharersCommand() *cobra.Command {
	var after string
	cmd := calls(a, "peers", "List the peers that share, by their standing here", cobra.NoArgs,
		func(ctx context.Context, _ []string) (api.Sharers, error) {
			return client.Get[api.Sharers](ctx, a.node(), "/v1/experience/peers?after="+url.QueryEscape(after))
		},
		func(s api.Sharers) {
			a.printSharers(s.Peers...)
			a.sayMore("experience peers --after", string(s.Next))
		})
	cmd.Flags().StringVar(&after, "after", "", "list the peers after this `ID`, 200 at a time")
	return cmd
}

func offersOf(ctx context.Context, node *client.Client, peer string) (api.Offers, error) {
	return client.Get[api.Offers](ctx, node, "/v1/experience/peers/"+url.PathEscape(peer)+"/offers")
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func topic(t experience.Topic) string { return strings.TrimSuffix(t.Field+"/"+t.Category, "/") }

func (a *app) printLessons(lessons ...experience.Lesson) {
	shares := func(i *trial.Interval) string {
		return fmt.Sprintf("%s (%s to %s)", percent(i.Mean), percent(max(-1, i.Lower)), percent(min(1, i.Upper)))
	}
	for _, l := range lessons {
		a.say("%s: %s (%s)\n  entry    %s", topic(l.Topic), l.Recipe, l.Status, l.ID)
		if l.Effect != nil {
			a.say("  trials   %d: it saves %s", l.Trials, shares(l.Effect))
		}
		if l.Advised != nil {
			a.say("  advice   %d given, %d withheld: it saves %s", l.Treated, l.Controls, shares(l.Advised))
		}
		if l.Reports > 0 {
			a.say("  reports  %d, with no control: they prove nothing", l.Reports)
		}
		if l.Source != nil {
			a.say("  from     %s", l.Source.Peer)
		}
		if l.Offer != "" {
			a.say("  offer    %s", l.Offer)
		}
	}
	if len(lessons) == 0 {
		a.say("The book has nothing here. Fill it with surety trial, surety advice or surety experience import.")
	}
}

func (a *app) printSharing(s learner.Sharing) {
	r, state := s.Record, map[bool]string{true: "on", false: "off"}[s.On]
	a.say("Sharing is %s. Of %d experiments, %d are settled: %d trials (%d accepted), advice given %d times and withheld %d.",
		state, r.Assignments, r.Settled, r.Trials, r.Accepted, r.Treated, r.Controls)
	for _, t := range r.Proven {
		a.say("It offers a proven recipe for %s.", topic(t))
	}
}

func (a *app) printSharers(peers ...learner.Peer) {
	if len(peers) == 0 {
		a.say("No peer shares its experience. One must be joined to this node, and have run surety experience share.")
		return
	}
	var rows [][]string
	for _, p := range peers {
		v, audit := p.Verified, "none yet"
		if !v.Audited.IsZero() {
			audit = fmt.Sprintf("passed: %d opened, %d controlled proof", v.Sampled, v.Controlled)
		}
		rows = append(rows, []string{
			p.Name, string(p.ID), strconv.FormatFloat(p.Standing, 'f', 2, 64), fmt.Sprintf("%d of %d", v.Accepted, v.Accepted+v.Rejected),
			fmt.Sprintf("%d of %d", p.Claimed.Settled, p.Claimed.Assignments), cmp.Or(v.Lie, v.Doubt, audit),
		})
	}
	a.table([]string{"name", "id", "standing", "passed here", "claims settled", "audit"}, rows)
}

func (a *app) printOffers(o api.Offers) {
	if len(o.Offers) == 0 {
		a.say("The peer offers no recipe.")
		return
	}
	var rows [][]string
	for _, offer := range o.Offers {
		rows = append(rows, []string{topic(offer.Topic), cmp.Or(offer.Objection, offer.Recipe.String()), percent(offer.Saving), string(offer.Verdict), string(offer.CID)})
	}
	a.table([]string{"for", "recipe", "claims", "here", "offer"}, rows)
}

func (a *app) noteCommand() *cobra.Command {
	var req api.NoteRequest
	cmd := &cobra.Command{Use: "note --pack NAME RECIPE-FLAG", Short: "Put a recipe in the book, unproven", Args: cobra.NoArgs}
	chosen := recipeFlags(cmd)
	cmd.Flags().StringVar(&req.Field, "pack", "", "`NAME` of the pack that it is for")
	cmd.Flags().StringVar(&req.Category, "category", "", "`NAME` of the category that it is for")
	cmd.Flags().IntVar(&req.Reports, "reports", 0, "how often it is said to have worked")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if chosen() == nil {
			return errors.New("name a recipe: --checkers, --objective, --tier or --rollback")
		} else if req.Field == "" {
			return errors.New("name the pack that it is for with --pack")
		}
		req.Recipe = *chosen()
		lesson, err := client.Post[experience.Lesson](cmd.Context(), a.node(), "/v1/experience", req)
		if err != nil {
			return err
		}
		return a.show(lesson, func() { a.printLessons(lesson) })
	}
	return cmd
}

func (a *app) auditPeerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "audit PEER", Short: "Check a peer's track record against a sample of its experiments", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := client.Post[learner.Peer](cmd.Context(), a.node(), "/v1/experience/peers/"+url.PathEscape(args[0])+"/audit", nil)
			if err == nil {
				err = a.show(p, func() { a.printSharers(p) })
			}
			if err == nil && p.Standing >= 0 && p.Verified.Doubt != "" {
				return fmt.Errorf("not audited: %s", p.Verified.Doubt)
			}
			return verdict(err, p.Standing >= 0)
		},
	}
}

// imported is what became of one offer.
type imported struct {
	Offer          canon.CID `json:"offer"`
	Refused        string    `json:"refused,omitzero"`
	*learner.Tried `json:",inline"`
}

func (i imported) undecided() bool { return i.Tried != nil && i.Trial.Verdict == trial.Undecided }

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import --peer PEER [--offer CID] --pack FILE (--agent ID | --url URL | --run CMD | -- CMD...)",
		Short: "Try a peer's recipes on your own pack, and take those that work",
		Long:  "Try a peer's recipes on your own pack, and take those that work.\n\nExit status: 0 if one is accepted, or else 2 if one is undecided, or else 1.",
	}
	t := trierFlags(cmd)
	cmd.Flags().StringVar(&t.Peer, "peer", "", "`ID` or DID of the peer")
	only := cmd.Flags().String("offer", "", "`CID` of one offer (default: each that has not been tried here)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if t.asOperator = true; t.Peer == "" {
			return errors.New("name the peer with --peer: surety experience peers lists them")
		} else if err := t.prepare(cmd.Context(), a, args); err != nil {
			return err
		}
		offers := api.Offers{Offers: []learner.Offer{{CID: canon.CID(*only)}}}
		if *only == "" {
			if offers, err = offersOf(cmd.Context(), t.home, t.Peer); err != nil {
				return err
			}
		}
		results, accepted, err := t.importAll(cmd.Context(), a, offers.Offers)
		if len(results) == 0 {
			return cmp.Or(err, errors.New("the peer offers nothing that has not been tried here"))
		}
		err = cmp.Or(a.show(struct {
			Imports []imported `json:"imports"`
		}{results}, func() { a.printImports(results) }), err)
		if err == nil && accepted == 0 && slices.ContainsFunc(results, imported.undecided) {
			return errUndecided
		}
		return verdict(err, accepted > 0)
	}
	return cmd
}

func (t *trier) importAll(ctx context.Context, a *app, offers []learner.Offer) (results []imported, accepted int, err error) {
	for _, offer := range offers {
		if offer.Verdict != "" || len(results)-accepted == importFailures {
			continue
		}
		t.Offer = offer.CID
		switch tried, err := t.try(ctx, a); {
		case client.Is(err, http.StatusUnprocessableEntity) && strings.HasPrefix(err.Error(), "offer: "):
			results = append(results, imported{Offer: offer.CID, Refused: strings.TrimPrefix(err.Error(), "offer: ")})
		case err != nil:
			return results, accepted, err
		default:
			if results = append(results, imported{Offer: offer.CID, Tried: &tried}); tried.Trial.Verdict == trial.Accepted {
				accepted++
			}
		}
	}
	return results, accepted, nil
}

func (a *app) printImports(results []imported) {
	for _, r := range results {
		if a.say("Offer %s", r.Offer); r.Tried == nil {
			a.say("%s\n", r.Refused)
			continue
		}
		if a.printTried(*r.Tried); r.Lesson != "" {
			a.say("It is in the book, and the signed verdict is in this node's feed.")
		}
		a.say("")
	}
}
