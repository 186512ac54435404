package scan

// trie maps phrases of folded words to their meaning. A node is known by the hash of the way to it.
type trie struct {
	nodes map[uint64]entry
	known filter // of the nodes, to spare most lookups
}

type entry struct {
	meaning concept
	listed  bool // a phrase ends here; one with no meaning is an exception to a shorter one
}

// add enters a spelt phrase. A word ends with a gap and a stem with a star.
func (t *trie) add(phrase []rune, meaning concept) {
	var node uint64
	for i, letter := range phrase {
		if letter != gap || phrase[i-1] != '*' {
			node = mix(node, uint64(letter))
		}
		if letter != gap {
			continue
		}
		t.known.add(node)
		e := t.nodes[node]
		if i == len(phrase)-1 {
			e = entry{e.meaning | meaning, true}
		}
		t.nodes[node] = e
	}
}

// longest returns the meaning and the length in words of the longest phrase
// that begins words, having come as far as a node.
func (t *trie) longest(p *prose, node uint64, words []word) (meaning concept, length int) {
	letters := p.letters(words[0])
	for i := 0; i <= min(len(letters), maxStem); i++ {
		end := mix(node, gap) // the whole word comes last, and so wins over its stems
		if i < len(letters) {
			node = mix(node, uint64(letters[i]))
			end = mix(node, '*')
		}
		if !t.known.has(end) {
			continue
		}
		if m, n := t.from(p, end, words[1:]); n > 0 && n >= length {
			meaning, length = m, n
		}
	}
	return meaning, length
}

// from returns the longest phrase that ends at a node or goes on into the rest, counting the node's word.
func (t *trie) from(p *prose, node uint64, rest []word) (concept, int) {
	e, ok := t.nodes[node]
	if ok && len(rest) > 0 && rest[0].pause != stop && rest[0].pause != clause {
		if meaning, n := t.longest(p, node, rest); n > 0 {
			return meaning, n + 1
		}
	}
	if e.listed {
		return e.meaning, 1
	}
	return 0, 0
}
