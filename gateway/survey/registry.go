package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/gateway/egress"
)

// listing is one version of a server in a registry.
type listing struct {
	Server struct {
		Name    string `json:"name"`
		Version string `json:"version"`
		Remotes []struct {
			Type string `json:"type"`
			URL  string `json:"url"`
		} `json:"remotes"`
	} `json:"server"`
	Meta struct {
		Official struct {
			Status   string `json:"status"`
			IsLatest bool   `json:"isLatest"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

type page struct {
	Servers  []listing `json:"servers"`
	Metadata struct {
		NextCursor string `json:"nextCursor"`
	} `json:"metadata"`
}

// list returns the newest listing of each server in a registry, by name.
func list(ctx context.Context, registry string) ([]listing, error) {
	client := egress.New(true) // the user chose this address
	defer client.CloseIdleConnections()
	base := strings.TrimRight(registry, "/")
	all, err := listAt(ctx, client, base+"/v0.1/servers")
	if status, ok := errors.AsType[*egress.StatusError](err); ok && status.Code == http.StatusNotFound {
		return listAt(ctx, client, base+"/v0/servers")
	}
	return all, err
}

func listAt(ctx context.Context, client *egress.Client, address string) ([]listing, error) {
	newest, cursors := map[string]listing{}, map[string]bool{}
	query := url.Values{"limit": {strconv.Itoa(pageSize)}, "version": {"latest"}}
	for len(cursors) < maxPages {
		data, err := client.Fetch(ctx, address+"?"+query.Encode(), maxPage)
		if err != nil {
			return nil, err
		}
		var p page
		if err := json.Unmarshal(data, &p); err != nil || p.Servers == nil {
			return nil, errors.Join(fmt.Errorf("%s gives no list of MCP servers", address), err)
		}
		for _, l := range p.Servers {
			if !newest[l.Server.Name].Meta.Official.IsLatest {
				newest[l.Server.Name] = l
			}
		}
		next := p.Metadata.NextCursor
		if next == "" {
			maps.DeleteFunc(newest, func(_ string, l listing) bool { return l.Meta.Official.Status == "deleted" })
			return slices.SortedFunc(maps.Values(newest), func(a, b listing) int { return cmp.Compare(a.Server.Name, b.Server.Name) }), nil
		} else if cursors[next] {
			break
		}
		cursors[next] = true
		query.Set("cursor", next)
	}
	return nil, fmt.Errorf("the pages of %s never end", address)
}

// remotes returns one address for each server that has any, and each address once.
func remotes(listings []listing) (servers []Server) {
	seen := map[string]bool{}
	for _, l := range listings {
		var s Server
		for _, remote := range l.Server.Remotes {
			if s.URL != "" && s.Status != Skipped {
				break
			}
			s = Server{Name: l.Server.Name, Version: l.Server.Version, URL: remote.URL}
			if remote.Type != "streamable-http" {
				s.Status, s.Cause = Skipped, "its transport is not Streamable HTTP"
			} else if strings.Contains(remote.URL, "{") {
				s.Status, s.Cause = Skipped, "its URL has a part that each user fills in"
			}
		}
		if s.URL != "" && !seen[s.URL] {
			servers, seen[s.URL] = append(servers, s), true
		}
	}
	return servers
}
