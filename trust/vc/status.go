package vc

import "strconv"

// ListSize is the number of entries in a Bitstring Status List, the least that
// the standard allows.
const ListSize = 131072

// The purposes of a status list.
const (
	Revocation = "revocation"
	Suspension = "suspension"
)

// StatusEntry points to one bit of a Bitstring Status List.
type StatusEntry struct {
	Type    string `json:"type"`
	Purpose string `json:"statusPurpose"`
	Index   string `json:"statusListIndex"`
	List    string `json:"statusListCredential"`
}

// NewStatusEntry returns the entry for the bit at index of the list at a URL.
func NewStatusEntry(purpose, list string, index int) StatusEntry {
	return StatusEntry{Type: "BitstringStatusListEntry", Purpose: purpose, Index: strconv.Itoa(index), List: list}
}
