package oauth

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
	"golang.org/x/oauth2"
)

// A grant is a token and what it takes to refresh it.
type grant struct {
	Client oauth2.Config `json:"client"`
	Token  *oauth2.Token `json:"token"`
}

// A tokenFile is the path of the grant for one server and client.
type tokenFile string

func fileFor(config Config) tokenFile {
	name := sha256.Sum256([]byte(config.URL + "\n" + config.ClientID))
	return tokenFile(filepath.Join(config.Dir, fmt.Sprintf("%x.json", name[:16])))
}

// load returns no token if the file is missing or damaged: signing in replaces it.
func (f tokenFile) load() (g grant) {
	data, err := os.ReadFile(string(f))
	if err != nil || json.Unmarshal(data, &g) != nil {
		return grant{}
	}
	return g
}

// save replaces the file in one step. A new file has mode 0600.
func (f tokenFile) save(g grant) error {
	data, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return atomic.WriteFile(string(f), bytes.NewReader(data))
}

func (f tokenFile) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
