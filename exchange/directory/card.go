package directory

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Validity is how long a card lasts. A node renews its own at half of it.
const Validity = 48 * time.Hour

const maxListed = 64

// Card is what a node says of itself. It is the subject of a credential that
// the node signs and names in its feed, so nobody else can list it.
type Card struct {
	ID               string   `json:"id"`
	Name             string   `json:"name,omitzero"`
	URL              string   `json:"url,omitzero"`
	PeerID           string   `json:"peer_id"`
	Addrs            []string `json:"addrs"`
	OpenRegistration bool     `json:"open_registration"`
	Categories       []string `json:"categories" doc:"Kinds of task that it has experience of."`
	Packs            []string `json:"packs" doc:"Versions of the task packs that it holds."`
	// TrackRecord is canonical JSON that package exchange reads.
	TrackRecord jsontext.Value `json:"track_record,omitzero" doc:"What it says that its advice has achieved."`
}

// CredentialType implements vc.Claims.
func (Card) CredentialType() string { return "OrchestratorCard" }

// Topics returns the keys under which the node can be found in Kademlia.
func (c Card) Topics() (topics []string) {
	for _, category := range c.Categories {
		topics = append(topics, Filter{Category: category}.Topic())
	}
	for _, pack := range c.Packs {
		topics = append(topics, Filter{Pack: pack}.Topic())
	}
	return topics
}

// Check refuses a card that is too large or whose addresses are another peer's.
func (c Card) Check() error {
	if max(len(c.Addrs), len(c.Categories), len(c.Packs)) > maxListed {
		return fmt.Errorf("a card lists at most %d addresses, categories or packs", maxListed)
	}
	for _, addr := range c.Addrs {
		if !strings.HasSuffix(addr, "/p2p/"+c.PeerID) {
			return errors.New("an address on the card is not that of its peer")
		}
	}
	return nil
}
