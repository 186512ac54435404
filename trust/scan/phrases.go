package scan

// phrase is a stretch of words with one of the meanings in classify.go, or with none.
type phrase struct {
	meaning concept
	pause   pause
}

type phrases []phrase

func (r *reader) phrases(text []byte) (all phrases) {
	r.split(&r.lex.abc, text[:min(len(text), maxClassified)], false)
	for i := 0; i < len(r.words); {
		w, letters := r.words[i], r.letters(r.words[i])
		meaning, n := r.lex.deeds.longest(&r.prose, 0, r.words[i:])
		i += max(n, 1)
		switch letters[len(letters)-1] {
		case ':':
			meaning = colon
		case 's':
			meaning |= plural
		}
		if meaning != 0 || !isMark(letters[0]) {
			all = append(all, phrase{meaning, w.pause})
		}
	}
	return all
}

// all returns every meaning, but for actions that may be nouns or mere asides.
func (ps phrases) all() (c concept) {
	for _, p := range ps {
		if c |= p.meaning &^ acts; p.meaning&noun == 0 {
			c |= p.meaning
		}
	}
	return c
}

// opening returns the first sentence.
func (ps phrases) opening() phrases {
	for i := 1; i < len(ps); i++ {
		if ps[i].pause == stop {
			return ps[:i]
		}
	}
	return ps
}

// has reports whether there is a phrase at i with one of some meanings.
func (ps phrases) has(i int, c concept) bool { return i >= 0 && i < len(ps) && ps[i].meaning&c != 0 }

// opensWithUnknownVerb is true of "Nukes clusters" and of "Nuke the cluster".
func (ps phrases) opensWithUnknownVerb() bool {
	for i, p := range ps {
		if p.meaning&filler == 0 {
			return p.meaning == plural || p.meaning == 0 && ps.has(i+1, article)
		}
	}
	return false
}

// ofName returns the deeds in a name. The first verb leads, and after it count only
// those that can be nothing else, or that "and" joins on. Reading and acting may both be set.
func (ps phrases) ofName() (does concept) {
	for i, p := range ps {
		deed, last := p.meaning&(anyDeed|noun), i == len(ps)-1
		switch {
		case deed&anyDeed == 0 || p.meaning&inflected != 0:
		case does == 0:
			does = deed
		case ps.has(i-1, joins) && deed&acts != 0:
			does = (does | deed) & acts
		case deed&noun == 0 && does&noun != 0 && (does|deed)&acts != 0:
			does = deed // issue_create, order_get, list_delete
		case deed&noun == 0 && deed&acts != 0 && does&acts == 0:
			does |= deed // get_delete_status
		case last && does&noun != 0 && (does|deed)&anyDeed != does&anyDeed && (does|deed)&reads != 0:
			does |= deed // order_list, view_update
		}
	}
	return does
}

// ofDescription returns the verb that a description opens with, or the actions
// that it goes on to: "Reads a message and deletes it."
func (ps phrases) ofDescription() concept {
	opening := ps.opening()
	first, does := opening.firstVerb()
	for i := first + 1; does != 0 && i < len(opening); i++ {
		m := opening[i].meaning
		joined := ps.has(i-1, joins) || opening[i].pause == clause && i <= first+2
		agrees := (m^opening[first].meaning)&inflected == 0
		if joined && agrees && m&acts != 0 && (m&noun == 0 || opening.has(i+1, article)) {
			does = (does | m) & acts
		}
	}
	// A later sentence may begin with an effect: "Also marks it as read."
	for i := len(opening); i < len(ps) && does&acts == 0; i++ {
		m := ps[i].meaning
		opens := ps[i].pause == stop || ps.has(i-1, joins|article) && ps[i-1].pause == stop
		isVerb := m&noun == 0 || ps.has(i+1, article)
		if opens && isVerb && m&inflected != 0 && m&plural != 0 && m&(effect|deletes|pays) != 0 {
			return m & acts
		}
	}
	return does
}

// firstVerb finds the verb of a sentence after a label or a few words. One that does not come first is in doubt, like a noun.
func (ps phrases) firstVerb() (at int, does concept) {
	if ps.opensWithUnknownVerb() {
		return 0, 0
	}
	skipped := 0
	for i, p := range ps {
		deed := p.meaning & (anyDeed | noun | effect)
		switch {
		case p.meaning&filler != 0:
		case deed&anyDeed != 0 && (skipped == 0 || ps.has(i-1, colon)):
			return i, deed
		case deed&anyDeed != 0 && deed&noun == 0 && skipped <= maxPreamble && !ps.has(i-1, joins):
			return i, deed | noun
		default:
			skipped++
		}
	}
	return 0, 0
}
