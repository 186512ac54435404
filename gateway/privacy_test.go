package gateway_test

import "testing"

func TestASourceIsNotReadWhileTheNodeIsOutOfReach(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	n.stop()
	g := n.gate(s, "privacy: {sources: {read_note: finance}}")
	g.fails("read_note", nil, "the node could not decide on it or record it")
}
