package scan

import "strings"

// The meanings in lexicon/verbs-*.txt.
const (
	reads concept = 1 << iota
	writes
	trades // pays if there is money about, and otherwise writes
	sends
	executes
	deletes
	pays
	noun   // as often the name of a thing
	effect // says that something changes, wherever it stands
	makes  // brings its object about
	look   // names something to look at
	money
	purchase
	letter
	program
	language // of queries that can write
	question // a query in any other
	harmless
	filler
	article
	joins
	consent
	selector

	// Found from the form of a word.
	inflected // a verb in -s or -ing
	plural    // any word in -s
	colon

	deedNames = `read write trade send execute delete pay noun effect makes look money purchase letter
		program language question harmless filler article joins consent selector`
	anyDeed = pays<<1 - 1
	acts    = anyDeed &^ reads
)

// Classify tells a tool's class from its name, description, schema and
// annotations. It is a read only if something says so and nothing says otherwise;
// an annotation can make it an action, but alone never a read.
func Classify(t Tool) Class {
	r := sharedLexicon().reader()
	defer r.release()
	hints := t.root.get("annotations")
	c := clues{
		name:     r.phrases(spaceOut(t.Name)),
		text:     r.phrases([]byte(t.Description)),
		schema:   r.schema(t.root.get("inputSchema")),
		readOnly: hints.get("readOnlyHint").kind == 't',
	}
	does := c.deeds()
	if does == reads && !c.readOnly && (hints.get("readOnlyHint").kind == 'f' || hints.get("destructiveHint").kind == 't') {
		does = writes
	}
	return c.class(does)
}

// clues is what the parts of a definition say.
type clues struct {
	name, text phrases
	schema     schemaFacts
	readOnly   bool // by its author's hint
}

// deeds returns what the tool does, or 0 if nothing says.
func (c clues) deeds() concept {
	does := c.stated()
	if c.schema.choices&acts != 0 {
		return (does | c.schema.choices) & acts
	}
	if does&acts == 0 && c.schema.arguments&consent != 0 {
		return writes
	}
	// A verb such as "explain" reads the program that it is given. Any other runs it.
	if does&acts == 0 && c.schema.takesProgram && c.name.ofName() != reads {
		does = executes
	}
	if does&acts == executes && c.onlyAsks() {
		return reads
	}
	return does
}

// stated weighs the verbs of the name against those of the description.
func (c clues) stated() concept {
	named, described := c.name.ofName(), c.text.ofDescription()
	switch {
	case named&anyDeed == pays && described&anyDeed == reads && c.name.all()&(reads|look) != 0:
		return reads // pay_status, on a server called pay
	case named&acts != 0 && named&reads == 0 && (named&noun == 0 || described&anyDeed != reads):
		return named & acts
	case named&anyDeed == reads && c.onlyAMeans(named, described):
		return reads
	case described&anyDeed != 0:
		return described & anyDeed
	case named != 0:
		return named & anyDeed
	case c.describesAThing():
		return reads
	}
	return 0
}

// onlyAMeans reports whether the verb of a description is just how a reading
// tool goes about it: "get_report: Generates a report", "scan: Runs Semgrep".
func (c clues) onlyAMeans(named, described concept) bool {
	opening := c.text.opening().all()
	switch {
	case opening&harmless != 0:
		return true
	case described&noun == 0, described&(deletes|pays|sends|effect) != 0:
		return false
	case described&executes != 0:
		return opening&(program|language) == 0
	}
	return named&noun == 0
}

// describesAThing reports whether a tool with no verb is named for what it shows: "rates: Today's rates."
func (c clues) describesAThing() bool {
	opening := c.text.opening()
	if len(opening) == 0 || opening.all()&acts != 0 {
		return false
	}
	shows := (c.name.all()|opening.all())&(reads|look|harmless) != 0 || c.text.all()&(reads|acts) == reads
	return shows && (c.readOnly || !opening.opensWithUnknownVerb())
}

// onlyAsks reports whether what a tool runs can only read.
func (c clues) onlyAsks() bool {
	all := c.name.all() | c.text.all() | c.schema.arguments
	if c.text.opening().all()&(acts&^executes) != 0 {
		return false
	}
	if c.text.opening().all()&harmless != 0 || all&harmless != 0 && all&(acts&^executes) == 0 {
		return true
	}
	topics := c.name.all() | c.text.opening().all() | c.schema.arguments&language
	return topics&(question|language) == question && all&deletes == 0 && !c.schema.takesProgram && c.text.all()&reads != 0
}

func (c clues) class(does concept) Class {
	// What is created or sent decides: create_payment, send_transaction, add_comment.
	var object concept
	if c.name.all()&makes != 0 {
		object = c.name[len(c.name)-1].meaning
	}
	aboutMoney := (c.name.all()|c.text.opening().all()|c.schema.arguments)&money != 0
	switch {
	case does == reads:
		return Read
	case does&pays != 0, aboutMoney && (does&trades != 0 || object&purchase != 0 || does&sends != 0 && c.schema.takesAmount):
		return Pay
	case does&deletes != 0:
		return Delete
	case does&executes != 0:
		return Execute
	case does&sends != 0, object&letter != 0:
		return Send
	}
	return Write
}

// schemaFacts is what the arguments of a tool say.
type schemaFacts struct {
	arguments                 concept // the meanings of their names
	choices                   concept // the deeds that an argument such as "action" offers
	takesProgram, takesAmount bool
}

func (r *reader) schema(schema node) (facts schemaFacts) {
	for _, argument := range schema.get("properties").kids {
		name := r.phrases(spaceOut(argument.key))
		if len(name) != 1 {
			facts.arguments |= name.all() & money
			continue
		}
		meaning, choices := name[0].meaning, argument.get("enum").kids
		facts.arguments |= meaning &^ anyDeed
		facts.takesAmount = facts.takesAmount || strings.EqualFold(argument.key, "amount")
		if meaning&selector != 0 {
			for _, choice := range choices {
				facts.choices |= r.phrases(spaceOut(choice.text)).ofName() & anyDeed
			}
		}
		if meaning&(program|question) != 0 && choices == nil {
			about := r.phrases([]byte(argument.get("description").str())).opening().all()
			facts.arguments |= about & harmless
			facts.takesProgram = facts.takesProgram || meaning&program != 0 || about&language != 0
		}
	}
	return facts
}
