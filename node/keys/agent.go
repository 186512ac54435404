package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

// ErrNoFile means that a folder holds no keys of the agent asked for.
var ErrNoFile = errors.New("this data folder holds no keys for that agent")

// Agent is what an agent needs to sign its calls.
type Agent struct {
	ID    did.SCID        `json:"id"`
	Name  string          `json:"name"`
	KeyID string          `json:"key_id" doc:"The keyid of its RFC 9421 signatures."`
	Key   proof.SecretKey `json:"key"`
}

// Owner is what an agent's owner holds, and the agent must not.
type Owner struct {
	ID      did.SCID        `json:"id"`
	Name    string          `json:"name"`
	Control proof.SecretKey `json:"control_key" doc:"Signs orders, which any node takes."`
	Seed    proof.SecretKey `json:"recovery_seed,omitzero"`
	Token   string          `json:"owner_token,omitzero"`
	Node    string          `json:"node,omitzero" doc:"The URL of its home node, unless that runs in this folder."`
}

// Seed derives every key of one agent, so that its holder can always make them again.
type Seed proof.SecretKey

func (s Seed) key(kind string, version int) proof.SecretKey {
	return did.Derive(proof.SecretKey(s), kind+"/"+strconv.Itoa(version))
}

// Create returns the identity of a new agent at the node with the DID home.
func (s Seed) Create(home string, now time.Time) (*did.Identity, error) {
	return did.NewAgent(proof.SecretKey(s), home, s.key("signing", 1).Public(), s.key("control", 1).Public(), now)
}

// Rotate gives the agent a new signing key and, to recover from theft, a new control key.
func (s Seed) Rotate(id *did.Identity, recovery bool, now time.Time) (*did.Identity, error) {
	next, version := id.Current(), len(id.Versions)+1
	if next.Signing = s.key("signing", version).Public(); recovery {
		next.Control = s.key("control", version).Public()
	}
	return id.Rotate(proof.SecretKey(s), "", next, now)
}

// Secrets returns the agent's current keys, and whether s is its seed.
func (s Seed) Secrets(id *did.Identity, name string) (Agent, Owner, bool) {
	current := id.Current()
	since := 1 + slices.IndexFunc(id.Keys, func(k did.Keys) bool { return k.Control == current.Control })
	agent := Agent{ID: id.SCID, Name: name, KeyID: current.SigningID, Key: s.key("signing", len(id.Versions))}
	owner := Owner{ID: id.SCID, Name: name, Control: s.key("control", since)}
	return agent, owner, agent.Key.Public() == current.Signing && owner.Control.Public() == current.Control
}

// Save writes the agent's file in a data folder and returns its path.
func (a Agent) Save(dir string) (string, error) { return save(dir, a.ID, ".agent.json", a) }

// Save writes the owner's file in a data folder and returns its path.
func (o Owner) Save(dir string) (string, error) { return save(dir, o.ID, ".owner.json", o) }

// LoadAgent finds an agent's file. Ref is its path, or the agent's id, DID or name.
func LoadAgent(dir, ref string) (Agent, error) {
	return load(dir, ref, ".agent.json", func(a Agent) (string, proof.SecretKey) { return a.Name, a.Key })
}

// LoadOwner is LoadAgent for the owner's file.
func LoadOwner(dir, ref string) (Owner, error) {
	return load(dir, ref, ".owner.json", func(o Owner) (string, proof.SecretKey) { return o.Name, o.Control })
}

func save(dir string, id did.SCID, suffix string, v any) (string, error) {
	if !id.Valid() {
		return "", fmt.Errorf("%.80q is not an agent's id", id)
	}
	path := filepath.Join(dir, "agents", string(id)+suffix)
	data, err := json.Marshal(v, jsontext.WithIndent("  "))
	if err != nil {
		return "", err
	}
	return path, write(path, data)
}

func load[T any](dir, ref, suffix string, fields func(T) (name string, key proof.SecretKey)) (found T, err error) {
	read := func(path string) (v T, err error) {
		text, err := ReadText(path)
		if err != nil {
			return v, err
		}
		if err := json.Unmarshal(text, &v); err != nil {
			return v, fmt.Errorf("%s: %w", path, err)
		}
		if _, key := fields(v); key == (proof.SecretKey{}) {
			return v, fmt.Errorf("%s lacks the key needed here: use the file that ends in %s", path, suffix)
		}
		return v, nil
	}
	if strings.HasSuffix(ref, ".json") {
		return read(ref)
	}
	scid, _ := did.ParseSCID(ref) // otherwise it is a name
	files, err := os.ReadDir(filepath.Join(dir, "agents"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	err = ErrNoFile
	for _, file := range files {
		id, ok := strings.CutSuffix(file.Name(), suffix)
		if !ok || scid != "" && id != string(scid) {
			continue
		}
		v, readErr := read(filepath.Join(dir, "agents", file.Name()))
		switch name, _ := fields(v); {
		case readErr != nil:
			return found, readErr
		case scid == "" && !strings.EqualFold(name, ref):
		case err == nil:
			return found, fmt.Errorf("several agents here are named %q: give the id", ref)
		default:
			found, err = v, nil
		}
	}
	return found, err
}

// Forget deletes the files of an agent that was never registered.
func Forget(dir string, id did.SCID) error {
	base := filepath.Join(dir, "agents", string(id))
	return errors.Join(os.Remove(base+".agent.json"), os.Remove(base+".owner.json"))
}
