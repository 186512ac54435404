package did

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/proof"
)

// ErrWrongSeed means that a recovery seed belongs to another identity.
var ErrWrongSeed = errors.New("this recovery seed does not belong to the identity")

// Derive returns the key that seed holds under label.
func Derive(seed proof.SecretKey, label string) proof.SecretKey {
	key, _ := hkdf.Expand(sha256.New, seed[:], "surety/"+label, len(seed)) // fails only for long outputs
	return proof.SecretKey(key)
}

func updateKey(seed proof.SecretKey, version int) proof.SecretKey {
	return Derive(seed, "update/"+strconv.Itoa(version))
}

// NewNode creates a node's identity at a Location.
func NewNode(seed proof.SecretKey, location string, signing proof.PublicKey, now time.Time) (*Identity, error) {
	return (&Identity{Log: &Log{}}).write(seed, location, Keys{Signing: signing}, now)
}

// NewAgent creates an agent's identity, published beneath its home node's DID.
func NewAgent(seed proof.SecretKey, home string, signing, control proof.PublicKey, now time.Time) (*Identity, error) {
	keys := Keys{Signing: signing, Control: control, Home: home}
	return (&Identity{Log: &Log{}}).write(seed, location(home)+":agents:"+placeholder, keys, now)
}

// Rotate returns id with one more version. It moves the DID to a new Location,
// unless that is "".
func (id *Identity) Rotate(seed proof.SecretKey, to string, keys Keys, now time.Time) (*Identity, error) {
	if !slices.Contains(id.nextHashes, keyHash(seed, len(id.Versions)+1)) {
		return nil, ErrWrongSeed
	}
	if to == "" {
		to = location(id.DID())
	}
	if earliest := id.Latest().Time.Add(time.Second); now.Before(earliest) {
		now = earliest
	}
	return id.write(seed, to, keys, now)
}

func location(did string) string {
	_, rest, _ := strings.Cut(strings.TrimPrefix(did, "did:webvh:"), ":")
	return rest
}

func keyHash(seed proof.SecretKey, version int) string {
	return hash([]byte(updateKey(seed, version).Public().String()))
}

// write appends a version that is signed by the update key which it reveals and
// commits to the next, so that no stolen online key can extend the log.
func (id *Identity) write(seed proof.SecretKey, location string, keys Keys, now time.Time) (*Identity, error) {
	number, log := len(id.Versions)+1, *id.Log
	key := updateKey(seed, number)
	e := entry{
		VersionID:   placeholder,
		VersionTime: now.UTC().Truncate(time.Second),
		Parameters:  parameters{UpdateKeys: []string{key.Public().String()}, NextKeyHashes: []string{keyHash(seed, number+1)}},
	}
	if number == 1 {
		log.SCID = placeholder
		e.Parameters.Method, e.Parameters.SCID, e.Parameters.Portable = specVersion, placeholder, new(true)
	}
	var err error
	if e.State, err = id.document("did:webvh:"+string(log.SCID)+":"+location, keys); err != nil {
		return nil, err
	}
	data, err := canon.Marshal(e)
	if err != nil {
		return nil, err
	}
	if number == 1 {
		log.SCID = SCID(hash(data))
		data = bytes.ReplaceAll(data, []byte(placeholder), []byte(log.SCID))
	}
	line, err := log.seal(data, key, now)
	if err != nil {
		return nil, err
	}
	return VerifyIdentity(append(id.Bytes(), line...), time.Time{})
}

// seal gives an entry its versionId and proof.
func (l *Log) seal(data []byte, key proof.SecretKey, now time.Time) ([]byte, error) {
	members, err := canon.ParseObject(data)
	if err != nil {
		return nil, err
	}
	versionID, err := l.nextVersionID(members)
	if err != nil {
		return nil, err
	}
	members["versionId"] = jsontext.Value(strconv.Quote(versionID))
	p, err := KeySigner(key).Create(members, proof.Assertion, now)
	if err != nil {
		return nil, err
	}
	if members["proof"], err = json.Marshal([]proof.Proof{p}); err != nil {
		return nil, err
	}
	return canon.Marshal(members)
}

// document lists only the current keys, so that a verifier who knows nothing of
// cuts accepts nothing from a retired one.
func (id *Identity) document(did string, keys Keys) ([]byte, error) {
	d := newDocument(did)
	for _, v := range id.Versions {
		if former := v.Document.ID; former != did && !slices.Contains(d.AlsoKnownAs, former) {
			d.AlsoKnownAs = append(d.AlsoKnownAs, former)
		}
	}
	d.AssertionMethod = d.addKey("key-"+strconv.Itoa(len(id.Versions)+1), keys.Signing)
	d.Authentication = d.AssertionMethod

	service, endpoint := Service{ID: did + "#feed", Type: jsontext.Value(feedService)}, any(keys.Feed)
	if keys.Home != "" {
		d.CapabilityInvocation = d.addKey("control", keys.Control)
		service, endpoint = Service{ID: did + "#home", Type: jsontext.Value(homeService)}, keys.Home
	}
	var err error
	if service.Endpoint, err = json.Marshal(endpoint); err != nil {
		return nil, err
	}
	d.Services = []Service{service}
	return json.Marshal(d)
}
