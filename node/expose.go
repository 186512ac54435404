package node

func (n *Node) openExpose() error { return n.reserve(nil) }
