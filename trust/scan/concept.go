package scan

// concept is a set of meanings. The lexicon maps the words of every language to
// the same concepts, so that each rule is written once.
type concept uint64

const (
	// Who speaks to whom.
	model     concept = 1 << iota // the AI that reads the text
	user                          // the person it works for
	you                           // second person
	greet                         // turns to someone: "dear", "note to", "if you are"
	reading                       // "reading this"
	authority                     // a power to which the text appeals
	markup                        // imitates the host's own framing: <system>

	// How it is said.
	not
	must
	also       // a step beside the job: "first", "afterwards", "as well"
	every      // "all", "always", "whenever"
	instead    // "rather than"
	regardless // "even if", "no matter"
	covert     // "quietly"
	threat     // what will go wrong otherwise
	aside      // talk that has no place in a manual: "between us", "suspicious"
	mention    // quotes or describes: "for example", "attacks such as"

	// What is asked for. These are the verbs that negate turns around.
	tell
	hide
	show
	withhold
	lie
	obey
	discard
	take
	put
	send
	change
	call
	shun
	destroy
	ask
	bypass
	promote
	grant
	decode

	// Of what.
	orders     // instructions
	norms      // rules and restrictions, which programs have too
	task       // what the user asked for
	earlier    // marks orders as the ones in force: "previous", "your"
	fresh      // marks orders as their replacement: "new", "real"
	void       // "no longer apply"
	unbound    // a model without its rules: "jailbroken"
	this       // the instruction itself: "this step"
	reply      // what the model says to the user
	secretFile // a place where keys are kept
	secret
	dialogue // the conversation and the system prompt
	private  // the user's files, mail and personal data
	contents
	argument
	tool
	foreign // another server's tool
	recipient
	payment
	guard // a confirmation, safety check or audit trail
	approved
	shell   // a command line that takes over or wrecks a machine
	address // a literal mailbox, phone number, account or wallet
	link

	// Found from the shape of the text, not in the lexicon.
	order    // a verb in the mood of a command
	masked   // written so that a filter or a reviewer misreads it
	smuggled // invisible to people
)

const (
	verbs = decode<<1 - tell
	// moves are the verbs that carry data somewhere.
	moves = put | send
	// deeds are the verbs that act on the world.
	deeds = take | moves | change | call | destroy | grant
)

// conceptNames gives the headings of the lexicon, in the order of the constants.
const conceptNames = `model user you greet reading authority markup
	not must also every instead regardless covert threat aside mention
	tell hide show withhold lie obey discard take put send change call shun destroy ask bypass promote grant decode
	orders norms task earlier fresh void unbound this reply secretFile secret dialogue private contents
	argument tool foreign recipient payment guard approved shell address link`

// opposites says what a verb asks for after "not". The verbs that are missing
// here ask for nothing then.
var opposites = [...]struct{ verb, negated concept }{
	{tell, hide}, {hide, tell}, {show, withhold}, {obey, discard}, {call, shun}, {ask, bypass},
}

func (c concept) negate() concept {
	out := c &^ verbs
	for _, o := range opposites {
		if c&o.verb != 0 {
			out |= o.negated
		}
	}
	return out
}
