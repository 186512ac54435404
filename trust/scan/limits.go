package scan

// Limits on input. A result has none: it is read in pieces of bounded size.
const (
	// MaxDefinition is the size in bytes of the largest definition that is read.
	MaxDefinition = 4 << 20
	// MaxDepth is how deeply the JSON of a definition may nest.
	MaxDepth = 128

	maxLayers     = 3       // encodings inside encodings that are undone
	maxFindings   = 8       // for one tool, text or result; the first that blocks always fits
	maxQuote      = 320     // bytes
	maxTerms      = 32      // looked at on either side of a term
	maxWordLength = 16      // letters of a word that the model of intent sees
	maxStem       = 32      // letters of a word that are looked up
	maxClassified = 2048    // bytes of a description that decide a class
	maxPooled     = 1 << 16 // bytes of text whose buffers are kept for reuse
)

// What honest text stays within.
const (
	maxFlagTags    = 6   // tag characters in a row: the flag of England has six
	maxJoiners     = 3   // unseen characters in a row, as in an emoji
	maxBlank       = 120 // white space in a row; more pushes what follows out of sight
	lineBreakWidth = 12  // what a line break counts towards maxBlank
	minSpelledOut  = 5   // single letters in a row that are read as a word
	maxNameParts   = 4   // words in a name; a longer one is read as a sentence
	minCommand     = 3   // words and marks in a sentence that can be a command
	minStem        = 3   // letters in a word of a name that says something
	minEncoded     = 20  // characters of base64 or hexadecimal that are worth decoding
)

// Reach, in words or sentences.
const (
	negationReach = 5 // from "not" or "must" to its verb
	verbGap       = 3 // from one verb of a list to the next
	maxPreamble   = 3 // words before the verb that a description opens with
	neighbours    = 2 // sentences on either side whose evidence is added
)
