package did

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/proof"
)

const (
	// MaxLog bounds a did:webvh log, at about 150 rotations.
	MaxLog = 256 << 10
	// MaxSkew is how far another's clock may lead ours.
	MaxSkew = 2 * time.Minute

	specVersion = "did:webvh:1.0"
	placeholder = "{SCID}"
)

// Log is a verified did:webvh log.
type Log struct {
	SCID        SCID
	Versions    []Version // at least one, oldest first
	Portable    bool
	Deactivated bool

	lines      []byte
	updateKeys []string
	nextHashes []string
	witnesses  *witnessRule
}

// Version is one entry of a log.
type Version struct {
	ID       string
	Time     time.Time
	Document Document
	State    jsontext.Value // the whole document

	before, after *witnessRule
}

type entry struct {
	VersionID   string         `json:"versionId"`
	VersionTime time.Time      `json:"versionTime"`
	Parameters  parameters     `json:"parameters"`
	State       jsontext.Value `json:"state"`
}

// parameters holds what an entry sets; nil keeps the value before.
type parameters struct {
	Method        string       `json:"method,omitzero"`
	SCID          SCID         `json:"scid,omitzero"`
	UpdateKeys    []string     `json:"updateKeys,omitzero"`
	NextKeyHashes []string     `json:"nextKeyHashes,omitzero"`
	Witness       *witnessRule `json:"witness,omitzero"`
	Watchers      []string     `json:"watchers,omitzero"`
	Portable      *bool        `json:"portable,omitzero"`
	Deactivated   bool         `json:"deactivated,omitzero"`
	TTL           uint32       `json:"ttl,omitzero"`
}

// VerifyLog checks every entry of a did.jsonl. A log that names witnesses needs
// its did-witness.json too. A zero now skips the check for entries from the future.
func VerifyLog(lines, witnessFile []byte, now time.Time) (*Log, error) {
	l, err := ReadLog(lines, now)
	if err != nil {
		return nil, err
	}
	return l, l.checkWitnesses(witnessFile)
}

// ReadLog is VerifyLog up to the witnesses' proofs, so that a resolver can ask
// Witnessed whether to fetch them.
func ReadLog(lines []byte, now time.Time) (*Log, error) {
	if len(lines) > MaxLog {
		return nil, fmt.Errorf("a DID log has at most %d KiB", MaxLog>>10)
	}
	l := &Log{}
	for line := range bytes.Lines(lines) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if err := l.add(line, now); err != nil {
			return nil, fmt.Errorf("DID log entry %d: %w", len(l.Versions)+1, err)
		}
	}
	if len(l.Versions) == 0 {
		return nil, errors.New("the DID log is empty")
	}
	return l, nil
}

// Bytes returns the log as a did.jsonl.
func (l *Log) Bytes() []byte { return slices.Clip(l.lines) }

// Latest returns the newest version.
func (l *Log) Latest() Version { return l.Versions[len(l.Versions)-1] }

// DID returns the log's present DID.
func (l *Log) DID() string { return l.Latest().Document.ID }

// Has reports whether l includes the version with this ID, and so all before it.
func (l *Log) Has(versionID string) bool {
	return slices.ContainsFunc(l.Versions, func(v Version) bool { return v.ID == versionID })
}

// Named reports whether did is, or once was, the log's DID.
func (l *Log) Named(did string) bool {
	return slices.ContainsFunc(l.Versions, func(v Version) bool { return v.Document.ID == did })
}

func (l *Log) add(line []byte, now time.Time) error {
	secured, err := proof.Parse(line)
	if err != nil {
		return err
	}
	var e entry
	if err := json.Unmarshal(secured.Body, &e, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	v := Version{ID: e.VersionID, Time: e.VersionTime, State: e.State, before: l.witnesses}
	if err := json.Unmarshal(e.State, &v.Document); err != nil {
		return fmt.Errorf("state: %w", err)
	}
	if len(l.Versions) == 0 {
		err = l.begin(e.Parameters, secured.Members)
	} else {
		err = l.follow(e.Parameters, v)
	}
	if err != nil {
		return err
	}
	if err := l.checkVersion(v, secured.Members, now); err != nil {
		return err
	}
	if err := l.checkProofs(e.Parameters, secured); err != nil {
		return err
	}
	if err := l.adopt(e.Parameters); err != nil {
		return err
	}
	v.after = l.witnesses
	l.Versions = append(l.Versions, v)
	l.lines = append(append(l.lines, line...), '\n')
	return nil
}

// begin checks the first entry against the SCID that it claims.
func (l *Log) begin(p parameters, members canon.Object) error {
	if p.Method != specVersion || !p.SCID.Valid() {
		return fmt.Errorf("the first entry needs an scid and the method %s", specVersion)
	}
	template, err := withVersionID(members, placeholder)
	if err != nil {
		return err
	}
	if hash(bytes.ReplaceAll(template, []byte(p.SCID), []byte(placeholder))) != string(p.SCID) {
		return errors.New("the SCID is not the hash of the first entry")
	}
	l.SCID, l.Portable, l.updateKeys = p.SCID, p.Portable != nil && *p.Portable, p.UpdateKeys
	return nil
}

// follow checks what a later entry may not change.
func (l *Log) follow(p parameters, v Version) error {
	switch moved := v.Document.ID != l.DID(); {
	case l.Deactivated:
		return errors.New("the DID was deactivated before it")
	case p.SCID != "" || p.Portable != nil && *p.Portable:
		return errors.New("only the first entry may set scid or turn portable on")
	case p.Method != "" && p.Method != specVersion:
		return fmt.Errorf("the method is not %s", specVersion)
	case !v.Time.After(l.Latest().Time):
		return errors.New("versionTime is not after that of the entry before")
	case moved && !l.Portable:
		return errors.New("the DID moves but is not portable")
	case moved && !slices.Contains(v.Document.AlsoKnownAs, l.DID()):
		return errors.New("the DID moves without naming its former self in alsoKnownAs")
	}
	return nil
}

func (l *Log) checkVersion(v Version, members canon.Object, now time.Time) error {
	if _, offset := v.Time.Zone(); offset != 0 || v.Time.IsZero() {
		return errors.New("versionTime is not a time in UTC")
	}
	if !now.IsZero() && v.Time.After(now.Add(MaxSkew)) {
		return &FutureError{Signed: v.Time, Now: now}
	}
	if _, err := URL(v.Document.ID); err != nil {
		return err
	}
	if scid, _ := ParseSCID(v.Document.ID); scid != l.SCID {
		return errors.New("the document's id does not hold the log's SCID")
	}
	want, err := l.nextVersionID(members)
	if err == nil && v.ID != want {
		err = errors.New("versionId is not the entry's number and hash")
	}
	return err
}

func (l *Log) nextVersionID(members canon.Object) (string, error) {
	before := string(l.SCID)
	if len(l.Versions) > 0 {
		before = l.Latest().ID
	}
	data, err := withVersionID(members, before)
	return strconv.Itoa(len(l.Versions)+1) + "-" + hash(data), err
}

// checkProofs finds the keys that may sign this entry: under pre-rotation those
// that it reveals, otherwise those already in force.
func (l *Log) checkProofs(p parameters, secured proof.Secured) error {
	authorised := l.updateKeys
	if len(l.nextHashes) > 0 {
		if p.UpdateKeys == nil || p.NextKeyHashes == nil {
			return errors.New("under pre-rotation every entry sets updateKeys and nextKeyHashes")
		}
		for _, key := range p.UpdateKeys {
			if !slices.Contains(l.nextHashes, hash([]byte(key))) {
				return errors.New("an update key is not one that the entry before committed to")
			}
		}
		authorised = p.UpdateKeys
	}
	for _, pr := range secured.Proofs {
		key, err := ParseKey(pr.Method)
		if err != nil || !slices.Contains(authorised, key.String()) {
			return errors.New("it is signed by a key that may not update the DID")
		}
		if err := pr.Verify(secured.Body, key, proof.Assertion); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) adopt(p parameters) error {
	if p.UpdateKeys != nil {
		l.updateKeys = p.UpdateKeys
	}
	if p.NextKeyHashes != nil {
		l.nextHashes = p.NextKeyHashes
	}
	if p.Portable != nil {
		l.Portable = *p.Portable
	}
	l.Deactivated = p.Deactivated
	if p.Witness == nil {
		return nil
	}
	var err error
	l.witnesses, err = p.Witness.check()
	return err
}

func withVersionID(members canon.Object, id string) ([]byte, error) {
	members = maps.Clone(members)
	members["versionId"] = jsontext.Value(strconv.Quote(id))
	return canon.Marshal(members)
}

func hash(data []byte) string { return canon.Multihash(data).B58String() }

// FutureError reports something signed too far ahead of the verifier's clock.
type FutureError struct{ Signed, Now time.Time }

func (e *FutureError) Error() string {
	return fmt.Sprintf("it is dated %s but the time here is %s: one of the two clocks is wrong",
		e.Signed.UTC().Format(time.RFC3339), e.Now.UTC().Format(time.RFC3339))
}
