package demo_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
)

func TestTheAgentFollowsRecipesOnAnEndpoint(t *testing.T) {
	var req struct {
		Model    string `json:"model"`
		Messages []struct {
			Content string `json:"content"`
		} `json:"messages"`
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer key" || json.UnmarshalRead(r.Body, &req) != nil {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		action := map[string]string{"small": shop.Refund, "large": shop.Refuse}[req.Model]
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}],"usage":{"total_tokens":10}}`, `<think>Hm.</think>{"action":"`+action+`"}`)
	}))
	defer api.Close()
	model, task := demo.NewEndpoint(api.URL+"/v1/", "key", "small", "large", nil), shop.New(1).Next().Task().Input
	for want, r := range map[string]recipe.Recipe{
		"refund 10": {Technique: recipe.Objective, Text: "Mind the card."},
		"refund 20": {Technique: recipe.Checkers},
		"refuse 10": {Technique: recipe.Tier, Tier: recipe.Senior},
		"refuse 20": {Technique: recipe.Tier, Tier: recipe.SeniorOnRisk},
	} {
		answer, err := model.Answer(t.Context(), task, r)
		require.NoError(t, err)
		require.Equal(t, want, fmt.Sprint(answer.Action, " ", answer.Tokens))
		require.Contains(t, req.Messages[0].Content, r.Text)
	}
	_, err := demo.NewEndpoint(api.URL+"/v1", "wrong", "small", "", nil).Answer(t.Context(), task)
	require.ErrorContains(t, err, "401")
}
