package upstream

import "time"

const (
	// A listing ends with an error after maxPages pages or maxListing bytes.
	maxPages   = 10_000
	maxListing = 64 << 20
	// maxAbandoned is how many ids of cancelled requests are remembered, so that
	// a late response cannot answer a new request. Past it, every id is replaced.
	maxAbandoned = 1024
	// maxRefusal is how many bytes are read of an HTTP body that holds no result.
	maxRefusal = 1 << 20
	// maxMarkedTools is how many tools' header marks are remembered.
	maxMarkedTools = 100_000

	// exitGrace is how long a program gets after its input closes, and again after SIGTERM.
	exitGrace = 1500 * time.Millisecond
	// postTimeout bounds the delivery of a notification or a response over HTTP.
	postTimeout = 30 * time.Second
	// endpointTimeout is how long a server of revision 2024-11-05 may take to say where to post.
	endpointTimeout = 10 * time.Second
	// farewellTimeout bounds the DELETE that ends an HTTP session.
	farewellTimeout = 2 * time.Second

	// A broken event stream is reopened after firstRetry, or what the server asks
	// for, doubling up to lastRetry. A call fails after maxResumes attempts in a row.
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	maxResumes = 5

	// idleConnections is how many connections to the server stay open for reuse.
	idleConnections = 256
	// maxRedirects bounds redirects, which are followed only within the server's origin.
	maxRedirects = 5
)
