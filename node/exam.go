package node

type examParts struct{}

func (n *Node) openExam() error { return nil }
