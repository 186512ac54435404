package node

type governParts struct{}

func (n *Node) openGovern() error { return nil }
