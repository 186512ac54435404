package policy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/trust/settings"
)

// errEmpty keeps a file that a failed save has emptied from lifting its owner's limits.
var errEmpty = errors.New("the file is empty: write {} in it if the defaults are meant")

// Parse reads a policy in JSON, with or without comments, or in YAML.
func Parse(data []byte) (*Policy, error) {
	p := Default()
	if err := settings.Unmarshal(data, p); err != nil {
		return nil, err
	}
	return p, p.Validate()
}

// JSON returns p as Parse reads it.
func (p *Policy) JSON() ([]byte, error) { return json.Marshal(p) }

// Source is the policy in force, which may follow a file.
type Source struct {
	path    string
	amend   func(*Policy)
	current atomic.Pointer[Policy]

	mu   sync.Mutex
	seen fs.FileInfo // of the last version read, good or bad; nil if there was no file
}

// Fixed returns a source that always gives p.
func Fixed(p *Policy) *Source {
	s := &Source{}
	s.current.Store(p)
	return s
}

// Options say how a file is opened.
type Options struct {
	// Optional lets the defaults stand until the file appears.
	Optional bool
	// Amend changes each version that is read, as command-line flags do.
	Amend func(*Policy)
}

// Open reads the policy at path.
func Open(path string, o Options) (*Source, error) {
	s := &Source{path: path, amend: o.Amend}
	s.seen, _ = os.Stat(path) // read reports why not
	err := s.read()
	if o.Optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errEmpty)) {
		err = s.use(Default())
	}
	return s, err
}

// Path returns the file that s follows, if any.
func (s *Source) Path() string { return s.path }

// Current returns the policy in force. It is another pointer after each change.
func (s *Source) Current() *Policy { return s.current.Load() }

// Reload reads the file again if it has changed. A version that is broken is
// reported once and leaves the policy as it was. So, silently, does a file that
// is missing or empty, as it is for a moment while an editor saves it.
func (s *Source) Reload() error {
	if s.path == "" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	info, _ := os.Stat(s.path)
	if info == nil || info.Size() == 0 ||
		s.seen != nil && os.SameFile(info, s.seen) && info.Size() == s.seen.Size() && info.ModTime().Equal(s.seen.ModTime()) {
		return nil
	}
	s.seen = info
	return s.read()
}

func (s *Source) read() error {
	file, err := os.Open(s.path)
	if err != nil {
		return fmt.Errorf("policy: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, settings.MaxSize+1))
	if err != nil {
		return fmt.Errorf("policy: %w", err)
	}
	p, err := Parse(data)
	if len(data) == 0 {
		err = errEmpty
	}
	if err != nil {
		return fmt.Errorf("policy %s: %w", s.path, err)
	}
	return s.use(p)
}

func (s *Source) use(p *Policy) error {
	if s.amend != nil {
		s.amend(p)
	}
	if err := p.Validate(); err != nil {
		return err
	}
	s.current.Store(p)
	return nil
}
