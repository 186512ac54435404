package node

type exposeParts struct{}

func (n *Node) openExpose() error { return nil }
