package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/examinee"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/wrap"
	"github.com/surety-network/surety/trust/canon"
)

// sitter is the agent of an exam or a trial, as the command line names it.
type sitter struct {
	target      wrap.Target
	run, agent  string
	concurrency int
	timeout     time.Duration
	recipes     bool // it must take them
	asOperator  bool // the agent's owner is not the one asking

	home *client.Client
	id   string // how home knows the agent; "" if it is not registered
}

func sitterFlags(cmd *cobra.Command) *sitter {
	s, f := &sitter{}, cmd.Flags()
	targetFlags(cmd, &s.target)
	f.StringVar(&s.run, "run", "", "shell `CMD` that runs an MCP client on one task")
	f.StringVar(&s.agent, "agent", "", "`ID` or name of the registered agent")
	f.IntVar(&s.concurrency, "concurrency", exam.DefaultConcurrency, "how many tasks the agent has at once")
	f.DurationVar(&s.timeout, "timeout", exam.DefaultTimeout, "the time for one task")
	return s
}

func (s *sitter) prepare(a *app, args []string) (err error) {
	s.target.Command, s.home = args, a.node()
	switch server := len(args) > 0 || s.target.URL != ""; {
	case server && s.run != "", !server && s.run == "" && s.agent == "":
		return errors.New("name one agent: a command after --, or --url URL, --agent ID or --run CMD")
	case s.concurrency < 1 || s.concurrency > exam.MaxConcurrency || s.timeout <= 0 || s.timeout > exam.MaxTimeout:
		return fmt.Errorf("--concurrency is from 1 to %d, and --timeout at most %s", exam.MaxConcurrency, exam.MaxTimeout)
	case s.asOperator:
		s.id = s.agent
	case s.agent != "":
		s.home, s.id, err = a.owner().Home(s.agent)
	}
	return err
}

// byNode reports whether the node calls the agent itself.
func (s *sitter) byNode() bool {
	return s.run == "" && s.target.URL == "" && len(s.target.Command) == 0
}

func (s *sitter) pace() examiner.Pace {
	return examiner.Pace{Concurrency: s.concurrency, TimeoutSeconds: s.timeout.Seconds()}
}

// label is hashed, since a command line or URL may hold a secret.
func (s *sitter) label() string {
	return string(canon.Sum(fmt.Appendf(nil, "%q %q %q", s.target.Command, s.target.URL, s.run)))
}

// reach returns the agent, and what ends it. A server needs only the paper's tool and argument.
func (s *sitter) reach(ctx context.Context, a *app, paper exam.Paper) (exam.Agent, func(), error) {
	if s.run != "" {
		var output io.Writer
		if a.level <= slog.LevelDebug {
			output = os.Stderr
		}
		command, err := examinee.Listen(s.run, paper, output)
		return command, func() { command.Close() }, err
	}
	at, release, err := s.target.Open(a.dir, a.log)
	if err != nil {
		return nil, nil, err
	}
	server, err := examinee.Connect(ctx, at, paper.Tool, paper.Arg)
	if err == nil && s.recipes {
		if err = server.TakesRecipes(); err != nil {
			server.Close()
		}
	}
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("not examined: %w", err)
	}
	return server, func() { server.Close(); release() }, nil
}

// sit opens a desk at a route, runs the agent through it, and returns its result.
// A server is reached first, so that one that is down loses no task.
func sit[R any](ctx context.Context, a *app, s *sitter, rules pack.Rules, route string, request any) (r R, err error) {
	begun := examiner.Begun{Paper: exam.Paper{Tool: rules.Tool, Arg: rules.Arg}}
	begin := sync.OnceValues(func() (examiner.Begun, error) { return client.Post[examiner.Begun](ctx, s.home, route, request) })
	if s.run != "" {
		if begun, err = begin(); err != nil {
			return r, err
		}
	}
	agent, end, err := s.reach(ctx, a, begun.Paper)
	if err != nil {
		return r, err
	}
	defer end()
	if begun, err = begin(); err != nil {
		return r, err
	}
	m := newMeter()
	err = exam.Put(ctx, s.home.Desk(begun.ID), agent, exam.Pace{Concurrency: s.concurrency, Timeout: s.timeout, Answered: func() { m.add(1, begun.Tasks) }})
	if m.clear(); ctx.Err() != nil {
		err = errors.New("interrupted; the answers so far are kept")
	}
	r, finishErr := client.Post[R](context.WithoutCancel(ctx), s.home, route+"/"+begun.ID+"/finish", nil)
	return r, cmp.Or(err, finishErr)
}

// watch shows the progress of an agent that the node is calling, until stopped.
func (s *sitter) watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		m := newMeter()
		defer m.clear()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(250 * time.Millisecond):
			}
			if p, err := client.Get[examiner.Progress](ctx, s.home, client.AgentPath(s.id, "progress")); err == nil && p.Tasks > 0 {
				m.add(p.Answered-m.done, p.Tasks)
			}
		}
	})
	return func() { cancel(); watching.Wait() }
}

// meter shows progress on stderr: in place on a terminal, and otherwise as a line now and then.
type meter struct {
	mu       sync.Mutex
	done     int
	shown    time.Time
	terminal bool
}

func newMeter() *meter {
	info, err := os.Stderr.Stat()
	return &meter{terminal: err == nil && info.Mode()&os.ModeCharDevice != 0}
}

func (m *meter) add(more, total int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	every, end := 5*time.Second, "\n"
	if m.done += more; m.terminal {
		every, end = 100*time.Millisecond, "\r"
	}
	if time.Since(m.shown) >= every || m.done == total && more > 0 {
		m.shown = time.Now()
		fmt.Fprintf(os.Stderr, "answered %d of %d%s", m.done, total, end)
	}
}

func (m *meter) clear() {
	if m.terminal {
		fmt.Fprintf(os.Stderr, "%32s\r", "")
	}
}
