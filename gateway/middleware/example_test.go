package middleware_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/surety-network/surety/gateway/middleware"
	"github.com/surety-network/surety/trust"
)

func ExampleRequire() {
	policy := trust.Trusting("QmdeLur5hb4hbJs4vFAHQUbAjEn47wREgWon9wJ4JCm3CW")
	policy.Require.Level = 2
	agentsOnly, err := middleware.Require("https://api.example.com", middleware.Node("http://127.0.0.1:7463", policy))
	if err != nil {
		log.Fatal(err)
	}
	orders := agentsOnly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "hello,", middleware.Caller(r.Context()).Agent.DID)
	}))

	unsigned := httptest.NewRecorder()
	orders.ServeHTTP(unsigned, httptest.NewRequest(http.MethodGet, "https://api.example.com/orders", nil))
	fmt.Println(unsigned.Code)
	// Output: 401
}
