package node

type gateParts struct{}

func (n *Node) openGate() error { return nil }
