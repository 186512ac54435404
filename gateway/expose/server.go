package expose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/scan"
)

var nameSyntax = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// Server is a tool server of the operator's, with the credentials that it needs.
// Callers never see them.
type Server struct {
	Name    string            `json:"name" doc:"It is served at /gw/NAME/mcp."`
	Command []string          `json:"command,omitempty" doc:"A program and its arguments, spoken to over stdio. Give this or url."`
	Dir     string            `json:"dir,omitzero" doc:"The program's working directory."`
	Env     map[string]string `json:"env,omitempty" doc:"Variables added to the program's environment."`
	URL     string            `json:"url,omitzero" doc:"A Streamable HTTP endpoint."`
	Headers map[string]string `json:"headers,omitempty" doc:"Sent with every request to the URL."`
	Policy  string            `json:"policy,omitzero" doc:"Path, on the node's machine, of a gate policy for this server."`
}

// Listing is a Server without its credentials.
type Listing struct {
	Name    string   `json:"name"`
	Path    string   `json:"path"`
	Target  string   `json:"target" doc:"The program or the host behind it."`
	Secrets []string `json:"secrets" doc:"Names of the variables and headers that the node keeps for it."`
	Policy  string   `json:"policy,omitzero"`
}

// Listing leaves out arguments and the URL's path too, since tokens turn up in both.
func (s Server) Listing() Listing {
	l := Listing{Name: s.Name, Path: "/gw/" + s.Name + "/mcp", Policy: s.Policy}
	l.Secrets = slices.Concat(slices.Sorted(maps.Keys(s.Env)), slices.Sorted(maps.Keys(s.Headers)))
	if u, err := url.Parse(s.URL); len(s.Command) > 0 {
		l.Target = s.Command[0]
	} else if err == nil {
		l.Target = u.Scheme + "://" + u.Host
	}
	return l
}

// check reports the first part of s that cannot be used.
func (s Server) check() error {
	u, err := url.Parse(s.URL)
	switch {
	case !nameSyntax.MatchString(s.Name) || did.SCID(s.Name).Valid():
		return errors.New("a server's name has 1 to 64 letters, digits, dots, dashes and underscores, and is not an agent's id")
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("a server has either a command or a url")
	case s.URL == "" && len(s.Headers) > 0:
		return errors.New("headers are for a url: give a command its credentials in env")
	case s.URL != "" && len(s.Env) > 0:
		return errors.New("env is for a command: give a url its credentials in headers")
	case s.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return errors.New("a server's url starts with https:// or http://")
	}
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header %q is malformed", name)
		}
	}
	for name := range s.Env {
		if name == "" || strings.Contains(name, "=") {
			return fmt.Errorf("%q cannot be the name of a variable", name)
		}
	}
	_, err = s.policy()
	return err
}

// probe starts or reaches the server, and returns the scanner's report on each of its tools.
func (s Server) probe(ctx context.Context) ([]scan.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client, err := upstream.Connect(ctx, s.upstream())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	list, err := client.Tools(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := scan.ParseTools(list)
	return scan.JudgeAll(tools), err
}

func (s Server) upstream() upstream.Server {
	up := upstream.Server{Command: s.Command, Dir: s.Dir, URL: s.URL, Header: http.Header{}}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SURETY_") {
			up.Env = append(up.Env, name+"=") // the node's own may hold its tokens
		}
	}
	for name, value := range s.Env {
		up.Env = append(up.Env, name+"="+value)
	}
	for name, value := range s.Headers {
		up.Header.Set(name, value)
	}
	return up
}

func (s Server) policy() (*policy.Source, error) {
	if s.Policy == "" {
		return policy.Fixed(policy.Default()), nil
	}
	return policy.Open(s.Policy, policy.Options{})
}
