package did

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Web returns the present document under a parallel did:web at a Location, for
// verifiers that do not know did:webvh.
func (l *Log) Web(location string) (d Document, err error) {
	web := "did:web:" + location
	err = json.Unmarshal(bytes.ReplaceAll(l.Latest().State, []byte(l.DID()), []byte(web)), &d)
	d.AlsoKnownAs = []string{l.DID()}
	return d, err
}

// Resolution is a DID's document as W3C DID Resolution gives it.
type Resolution struct {
	Document jsontext.Value `json:"didDocument"`
	Metadata Metadata       `json:"didDocumentMetadata"`
}

// Metadata describes the version of a document. Only a did:webvh has any.
type Metadata struct {
	SCID          SCID      `json:"scid,omitzero"`
	Created       time.Time `json:"created,omitzero"`
	Updated       time.Time `json:"updated,omitzero"`
	VersionID     string    `json:"versionId,omitzero"`
	VersionNumber int       `json:"versionNumber,omitzero"`
	VersionTime   time.Time `json:"versionTime,omitzero"`
	Portable      bool      `json:"portable,omitzero"`
	Deactivated   bool      `json:"deactivated,omitzero"`
}

// Resolution returns the log's newest version.
func (l *Log) Resolution() Resolution {
	v := l.Latest()
	return Resolution{Document: v.State, Metadata: Metadata{
		SCID: l.SCID, Created: l.Versions[0].Time, Updated: v.Time, Portable: l.Portable, Deactivated: l.Deactivated,
		VersionID: v.ID, VersionNumber: len(l.Versions), VersionTime: v.Time,
	}}
}
