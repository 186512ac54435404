package registry

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/trust/did"
)

// checkAlias admits a did:web that an agent has already, as a second name for it.
// The domain check is what proves it, so it must lie on the host of the agent's server.
func checkAlias(alias, endpoint string) error {
	if alias == "" {
		return nil
	}
	location, isWeb := strings.CutPrefix(alias, "did:web:")
	host, _, _ := strings.Cut(location, ":")
	host, err := url.PathUnescape(host)
	if !isWeb || host == "" || err != nil {
		return problem.Invalid("did", "give the agent's did:web, or leave it out: the node makes each agent a did:webvh, or takes yours as did_log")
	}
	if server, err := url.Parse(endpoint); err != nil || !strings.EqualFold(server.Host, host) {
		return problem.Invalid("did", "it must be on the host of mcp_url, since the domain check is what proves it")
	}
	return nil
}

// FindAlias returns the agent that has proven a did:web, or "".
func (r *Registry) FindAlias(alias string) (did.SCID, error) {
	id, found, err := r.servedAt(alias)
	if !found {
		return "", err
	}
	return id, err
}

var errUnknownAlias = problem.New(http.StatusNotFound, "no agent here has proven that DID: use the agent's id until its domain-check has passed")
