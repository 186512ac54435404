package detect

const (
	maxLayers = 3 // encodings inside encodings that are undone
	// maxInflated is how many bytes one text may decompress to.
	maxInflated = 1 << 20

	minEncoded = 16  // characters of an encoding that are worth decoding
	minOpaque  = 120 // characters in a row that count as encoded, whatever they decode to
	minWrapped = 60  // characters in a line of base64 that may go on in the next
	minSpaced  = 8   // characters set apart that are read together

	maxValue     = 256 // characters of a key or a password that are looked at
	maxName      = 40  // and of the name that it is assigned to
	maxSeparator = 4   // characters between two groups of digits
	maxGroups    = 24  // in one number, with its expiry date
	nearby       = 48  // bytes from a word to the number that it explains
)
