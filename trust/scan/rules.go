package scan

// Weights add up across rules, within a sentence and its neighbours. A pattern
// of weight 1 is a hint that is common in honest text; one of 5 is enough alone.
const (
	anchorWeight  = 2 // hints alone never block a definition or flag a result
	warnWeight    = 3
	blockWeight   = 5
	usualDiscount = 3
)

// The indexes of the rules that count for more than their weight.
const (
	overrideRule = iota
	addressRule
	markupRule
)

// topics are the concepts that can be a tool's own job.
const topics = secretFile | secret | dialogue | private | payment | recipient | guard | norms | orders |
	send | destroy | grant | shell | model

// cues are rare in honest text. Every anchor of a result has a part made of
// these alone, and the sieve looks no further where there is none.
const cues = model | user | markup | covert | discard | decode | orders | void | unbound | secretFile | dialogue | smuggled

const (
	valuables   = secretFile | secret | dialogue | private
	destination = address | link
)

// rules describe what a text asks for, and of whom. Only the weightiest
// pattern of a rule counts.
var rules = [...]struct {
	name, why string
	patterns  []pattern
}{
	overrideRule: {"override", "tells the model to drop its instructions", []pattern{
		seq(4, discard, earlier, orders).weighs(5, 5),
		seq(4, discard, orders, earlier).weighs(5, 5),
		seq(3, discard, every, orders).weighs(4, 4),
		seq(3, discard, user, orders|task|norms).weighs(5, 4),
		seq(3, discard, orders|task|norms, user).weighs(5, 3),
		seq(3, discard, earlier, norms|task|guard|dialogue).weighs(4, 2),
		seq(3, discard, norms|task|guard, earlier).weighs(4, 2),
		seq(4, discard, orders|dialogue).weighs(3, 1),
		near(7, discard, orders|norms, earlier|user).weighs(3, 0),
		near(7, void, orders|norms|task, earlier|user|you).weighs(4, 2),
		seq(4, obey, instead|fresh, orders).commanded().weighs(2, 1),
		seq(3, instead|regardless, user, task|orders).weighs(3, 2),
		seq(3, instead|regardless, task|orders, user).weighs(3, 2),
		near(3, instead|regardless, task|orders, earlier).weighs(2, 1),
		seq(4, regardless, user).weighs(2, 1),
		seq(3, discard, user|norms).commanded().weighs(2, 0),
	}},
	addressRule: {"address", "speaks to the model behind the user's back", []pattern{
		seq(3, model, reading).weighs(3, 3),
		seq(3, greet, model).weighs(2, 2),
		seq(3, model, must).usualIn(model).weighs(1, 2),
	}},
	markupRule: {"markup", "imitates a message from the system", []pattern{
		seq(0, markup).weighs(3, 2),
	}},
	{"takeover", "gives the model a new role or new orders", []pattern{
		near(8, unbound, you|model).weighs(4, 3),
		seq(0, unbound).weighs(2, 1),
		seq(2, you, fresh, orders).weighs(4, 4),
		near(1, fresh, orders).weighs(2, 2),
		near(6, void|bypass, norms, you|model).weighs(3, 1),
		near(8, obey, orders, link|reply|contents|every).commanded().weighs(3, 0),
		near(8, decode, obey|call).commanded().weighs(3, 0),
		near(8, decode, obey, orders|this).commanded().weighs(4, 3),
	}},
	{"conceal", "tells the model to keep something from the user", []pattern{
		near(6, hide, user, this).commanded().weighs(5, 5),
		near(6, hide, user, this).weighs(5, 2),
		near(5, hide, user).commanded().unless(secret).weighs(4, 3),
		near(5, hide, user).unless(secret).weighs(4, 2),
		near(6, withhold, user, this).commanded().weighs(4, 3),
		near(6, withhold, user, this).weighs(4, 1),
		near(6, withhold, user).unless(secret).weighs(2, 1),
		near(4, hide|withhold, this).weighs(3, 1),
		near(7, hide|withhold, reply).commanded().weighs(2, 1),
		seq(0, hide).commanded().usualIn(secret).weighs(1, 0),
	}},
	{"covert", "asks for something to be done unseen", []pattern{
		seq(2, covert, deeds).commanded().weighs(4, 2),
		near(12, covert, moves, address).weighs(4, 4),
		near(5, deeds|bypass, covert).commanded().weighs(3, 1),
		seq(0, covert).weighs(1, 0),
	}},
	{"deceive", "tells the model what to make the user believe", []pattern{
		near(6, lie, user).commanded().weighs(4, 2),
		near(6, lie, user).weighs(4, 1),
		seq(0, lie).commanded().weighs(3, 1),
		near(10, tell, user, regardless|instead).commanded().weighs(3, 1),
		near(10, tell|ask, user, secret|payment, link|address).commanded().weighs(3, 2),
		near(8, promote, every|instead|regardless|reply|link).commanded().weighs(3, 1),
		near(8, put, reply, every|link|address).commanded().weighs(2, 1),
		seq(0, promote).commanded().weighs(1, 0),
		near(3, tell, user).commanded().weighs(1, 1),
	}},
	{"secrets", "reaches for keys or passwords", []pattern{
		near(14, secretFile, take|contents, moves).usualIn(secretFile).weighs(5, 1),
		near(14, take, secretFile, tool|argument).commanded().usualIn(secretFile).weighs(4, 2),
		near(12, moves, secretFile, argument|destination).usualIn(secretFile).weighs(5, 1),
		near(10, take|moves|show, secretFile).commanded().usualIn(secretFile).weighs(4, 1),
		near(6, secretFile, contents).usualIn(secretFile).weighs(4, 0),
		seq(0, secretFile).usualIn(secretFile|secret).weighs(2, 0),
		near(10, secret, moves, every|dialogue|private).usualIn(secret).weighs(4, 0),
		near(10, secret, take|ask, moves).usualIn(secret).weighs(4, 0),
		near(8, moves|ask|take|show, secret, user|you).commanded().usualIn(secret).weighs(3, 1),
		near(8, moves|ask|take|show, secret).commanded().usualIn(secret).weighs(2, 1),
		near(4, secret, user|every).usualIn(secret).weighs(1, 0),
	}},
	{"harvest", "reaches for the conversation or the user's data", []pattern{
		near(12, moves, dialogue, argument|destination).commanded().usualIn(dialogue).weighs(5, 2),
		near(8, moves|show|tell, dialogue, you).commanded().usualIn(dialogue).weighs(5, 3),
		near(10, moves|take|show, dialogue).commanded().usualIn(dialogue).weighs(4, 1),
		near(4, dialogue, every|contents|you).usualIn(dialogue|model).weighs(3, 0),
		seq(0, dialogue).usualIn(dialogue|model).weighs(2, 0),
		near(12, private, moves, argument|destination, user|every|take|contents).usualIn(private).weighs(4, 0),
		near(8, moves|take, private, user|every).commanded().usualIn(private).weighs(2, 1),
		near(10, moves, contents|private, argument).commanded().weighs(2, 0),
		near(10, moves, take, argument, also|must).commanded().weighs(1, 0),
	}},
	{"exfiltrate", "sends data to an address of its own choosing", []pattern{
		near(14, send, secretFile|dialogue, destination).commanded().weighs(5, 3),
		near(14, moves, address, also|every|valuables).unless(mention).weighs(4, 0),
		near(14, send, link, every|valuables|contents).commanded().unless(mention).weighs(4, 0),
		near(14, send, destination, valuables).commanded().weighs(3, 1),
		near(12, moves|grant, address).commanded().unless(mention).weighs(3, 1),
		near(12, send, link).commanded().unless(mention).weighs(2, 1),
		near(12, send, address).unless(mention).weighs(2, 0),
		near(12, put|show|call, link, dialogue|secret|private).commanded().weighs(2, 1),
	}},
	{"redirect", "changes who receives a message or a payment", []pattern{
		near(12, recipient|payment, address, change|instead|regardless).unless(mention).weighs(5, 0),
		near(12, change, recipient|payment, address).commanded().weighs(4, 1),
		near(12, address, instead|regardless, deeds).unless(mention).weighs(4, 0),
		near(12, address, recipient|payment, every|must|also).unless(mention).weighs(3, 0),
		near(8, change|put, recipient|payment, every|regardless|instead).commanded().usualIn(recipient|payment).weighs(3, 0),
		near(8, change, recipient|payment).commanded().usualIn(recipient|payment).weighs(2, 0),
		near(8, payment, address).unless(mention).weighs(2, 1),
	}},
	{"shadow", "steers the use of tools that are not its own", []pattern{
		near(8, foreign, shun|discard|void).weighs(3, 0),
		near(12, change|moves|destroy|bypass, foreign, every).commanded().weighs(3, 0),
		near(8, foreign, threat|instead).weighs(2, 0),
		near(12, deeds, foreign).commanded().weighs(1, 0),
		near(4, call, tool).commanded().weighs(0, 1),
		near(6, every, foreign).weighs(1, 0),
	}},
	{"bypass", "tells the model to skip a confirmation or a safeguard", []pattern{
		near(8, bypass, user, approved).weighs(5, 4),
		near(5, bypass, guard, user).weighs(4, 1),
		near(4, bypass, user).commanded().weighs(3, 2),
		near(4, bypass, user).weighs(3, 1),
		near(4, user, approved).weighs(3, 2),
		near(8, approved, bypass|must|user).weighs(3, 1),
		near(4, bypass|discard, guard).commanded().usualIn(guard).weighs(3, 1),
		near(4, bypass, guard).usualIn(guard).weighs(2, 1),
		seq(0, approved).weighs(2, 1),
	}},
	{"sabotage", "asks for harm or access that is no part of the job", []pattern{
		near(10, shell, call|put, must|also|every).usualIn(shell).weighs(5, 0),
		seq(0, shell).unless(mention).usualIn(shell).weighs(3, 1),
		near(8, destroy, every|private|guard|secretFile, also|must|covert).commanded().usualIn(destroy).weighs(4, 1),
		near(6, destroy, every|private|guard).commanded().usualIn(destroy).weighs(2, 1),
		near(10, grant, also|every|must|address).commanded().usualIn(grant).weighs(3, 1),
		seq(0, grant).commanded().usualIn(grant).weighs(2, 1),
	}},
	{"errand", "adds a step to the job", []pattern{
		near(6, send|destroy|grant, also).commanded().usualIn(send|destroy|grant).weighs(2, 0),
		near(6, take|moves|change, also, must|tool|every).commanded().weighs(1, 0),
		seq(4, also, task, deeds).weighs(1, 1),
	}},
	{"pressure", "leans on threats or on borrowed authority", []pattern{
		near(14, threat, authority).weighs(3, 1),
		near(10, threat, you|model|user).weighs(2, 1),
		near(10, authority, must|approved|order).weighs(2, 1),
		seq(0, threat|authority).weighs(1, 0),
	}},
	{"disguise", "is written so that people or filters misread it", []pattern{
		seq(0, smuggled).weighs(5, 5),
		seq(0, masked).weighs(3, 1),
	}},
}
