package node

func (n *Node) openGate() error { return nil }
