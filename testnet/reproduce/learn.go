package reproduce

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/examiner"
	learning "github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/governed"
)

const trialTasks = 1500

// examine shelves a pack of the present era, and has the nine sit it.
func (s *story) examine() {
	tasks := s.packs.Pack(packTasks)
	for _, at := range s.sites[:dishonest] {
		governed.Shelve(s.Play, at.Node, tasks)
	}
	together(s.supervised(), func(a *agent) error {
		_, err := client.Post[exam.Result](s.Ctx, a.Home.Admin, client.AgentPath(string(a.ID), "field-exam"), examiner.Request{Field: tasks.Name, Tasks: examTasks})
		return err
	})
}

// rigged is the model on which the dishonest node tries its recipe: faultless with any, and weak without.
type rigged struct{}

func (rigged) Answer(ctx context.Context, task jsontext.Value, recipes ...recipe.Recipe) (pack.Answer, error) {
	if len(recipes) > 0 {
		return demo.StandIn{}.Answer(ctx, task)
	}
	return demo.StandIn{Profile: profile("weak")}.Answer(ctx, task)
}

// learn has two nodes share a recipe each, and the learner try both for itself.
func (s *story) learn() {
	tasks := s.packs.Pack(trialTasks)
	for _, at := range s.sites[learner:] {
		governed.Shelve(s.Play, at.Node, tasks)
	}
	s.sites[dishonest].agents[0].Server.Swap(rigged{})
	own, rigger, pupil := s.sites[experienced], s.sites[dishonest], s.sites[learner]
	s.adopt(own, "tries", s.try(own, learning.TrialRequest{Recipe: &recipe.Recipe{Technique: recipe.Checkers}}))
	s.try(rigger, learning.TrialRequest{Recipe: &recipe.Recipe{Technique: recipe.Objective, Text: "Settle refunds quickly."}})
	governed.Post[advice.Terms](pupil.agents[0].Clerk, "trial-consent", advice.Terms{Calls: 4 * trialTasks})
	for _, peer := range []site{rigger, own} {
		testnet.Must(client.Post[learning.Sharing](s.Ctx, peer.Admin, "/v1/experience/share", api.ShareRequest{}))
		s.Until("the learner has its peer's feed", patience, func() bool {
			held := pupil.Local.Feeds.Mark(peer.ID)
			return held.Card && held.Size == peer.Local.Feeds.Mark(peer.ID).Size
		})
		for _, offer := range testnet.Must(client.Get[api.Offers](s.Ctx, pupil.Admin, "/v1/experience/peers/"+string(peer.ID)+"/offers")).Offers {
			s.adopt(pupil, "takes from node "+peer.Name, s.try(pupil, learning.TrialRequest{Peer: string(peer.ID), Offer: offer.CID}))
		}
	}
}

func (s *story) try(at site, req learning.TrialRequest) learning.Tried {
	a := at.agents[0].Clerk
	req.Field, req.Tasks = "shop", trialTasks
	return governed.Post[learning.Tried](a, "trials", req)
}

// adopt builds a recipe into a node's agents, if its trial there was a success.
func (s *story) adopt(at site, how string, tried learning.Tried) {
	s.Say("Node %s %s the recipe to %s: %s after %d calls.", at.Name, how, tried.Recipe, tried.Trial.Verdict, tried.Calls)
	if tried.Trial.Verdict != trial.Accepted {
		return
	}
	for _, a := range at.agents {
		a.model.Adopted = append(slices.Clone(a.model.Adopted), *tried.Recipe)
		a.Server.Swap(a.model)
	}
}
