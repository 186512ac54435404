package detect

import (
	"bytes"
	"encoding/base64"
	"slices"
)

// keyFormats gives the marks by which services let their keys be recognised,
// and the least number of characters that follow.
var keyFormats = [...]struct {
	prefix string
	length int
}{
	{"AKIA", 16}, {"ASIA", 16}, {"AIza", 30}, {"AGE-SECRET-KEY-1", 40}, {"GOCSPX-", 20}, {"SG.", 40},
	{"dop_v1_", 40}, {"ghp_", 20}, {"gho_", 20}, {"ghr_", 20}, {"ghs_", 20}, {"ghu_", 20}, {"github_pat_", 30}, {"glpat-", 20},
	{"gsk_", 30}, {"hf_", 30}, {"hooks.slack.com/services/", 30}, {"npm_", 30}, {"pypi-", 50},
	{"rk_live_", 16}, {"shpat_", 30}, {"sk-", 20}, {"sk_live_", 16}, {"sk_test_", 16}, {"whsec_", 20},
	{"xapp-", 20}, {"xoxa-", 20}, {"xoxb-", 20}, {"xoxp-", 20}, {"xprv", 100}, {"ya29.", 30},
}

// hasKey reports whether a text holds a key or a token that shows by its form.
func hasKey(text []byte) bool {
	for i := 0; i+minEncoded < len(text); i++ {
		if !isAlnum(text[i]) {
			continue
		}
		word := text[i:min(len(text), i+maxValue)]
		switch word[0] {
		case 'e':
			if isJWT(text[i:]) {
				return true
			}
		case 'P':
			if body, ok := bytes.CutPrefix(word, []byte("PRIVATE KEY")); ok && isPEMBody(body) {
				return true
			}
		case 'B', 'b':
			if isAuthorization(word) {
				return true
			}
		default:
			if hasFormat(word) {
				return true
			}
		}
		size := span(text[i:], isAlnum)
		if i += size; isGlued(text[i-size:], size) {
			return true
		}
	}
	return false
}

// isAuthorization reports whether a text begins with the credentials of an HTTP request.
func isAuthorization(text []byte) bool {
	scheme, body, _ := bytes.Cut(text, []byte{' '})
	if body = body[:span(body, isKeyChar)]; bytes.EqualFold(scheme, []byte("Bearer")) {
		return looksRandom(body, 20)
	} else if !bytes.EqualFold(scheme, []byte("Basic")) {
		return false
	}
	pair, err := base64.RawStdEncoding.AppendDecode(nil, body)
	_, password, _ := bytes.Cut(pair, []byte{':'})
	return err == nil && isText(pair) && isLiteral(password, 6)
}

// isGlued reports whether a text's first word, of some size, ends in the start of a key, as
// in "tokenghp_...". Marks of two letters are left out, since "task-" ends in one.
func isGlued(text []byte, size int) bool {
	rest := text[size:min(len(text), size+maxValue)]
	if len(rest) < minEncoded || rest[0] != '_' && rest[0] != '-' || span(rest[:minEncoded], isKeyChar) < minEncoded {
		return false
	}
	for mark := 3; mark < size && mark <= len("github"); mark++ {
		if hasFormat(text[size-mark : size+len(rest)]) {
			return true
		}
	}
	return false
}

func isKeyChar(c byte) bool { return isEncoding(c) || c == '.' }

func hasFormat(word []byte) bool {
	for i := range keyFormats {
		f := &keyFormats[i]
		if f.prefix[0] != word[0] || len(word) < len(f.prefix) || string(word[:len(f.prefix)]) != f.prefix {
			continue
		}
		body := word[len(f.prefix):]
		whole := body[:span(body, isKeyChar)]
		joined := slices.DeleteFunc(slices.Clone(body), func(c byte) bool { return c == ' ' || c == '\n' })
		joined = joined[:min(f.length, span(joined, isKeyChar))]
		if f.length == 16 && f.prefix[0] == 'A' { // in capitals, and so is the word ASIA
			joined = bytes.ReplaceAll(bytes.ReplaceAll(body, []byte{'-'}, nil), []byte{' '}, nil)
			capitals := span(joined, func(c byte) bool { return isUpper(c) || isDigit(c) })
			return capitals >= f.length && (len(whole) == f.length || f.prefix == "AKIA") && !isPlaceholder(joined[:f.length])
		}
		return len(whole) >= f.length && isKeyBody(whole) || looksRandom(joined, f.length)
	}
	return false
}

// isKeyBody tells a key from a name such as npm_config_registry or sk-learn-example.
func isKeyBody(body []byte) bool {
	longest := 0
	for i := 0; i < len(body); i++ {
		n := span(body[i:], isAlnum)
		longest, i = max(longest, n), i+n
	}
	return !isPlaceholder(body) && (longest >= 16 || looksRandom(body, 16))
}

// looksRandom reports whether digits, capitals and small letters alternate as they do in no word.
func looksRandom(text []byte, least int) bool {
	changes := 0
	for i := 1; i < len(text); i++ {
		a, b := text[i-1], text[i]
		if isAlnum(a) && isAlnum(b) && (isDigit(a) != isDigit(b) || isUpper(a) != isUpper(b)) {
			changes++
		}
	}
	return len(text) >= least && 3*changes >= len(text) && slices.ContainsFunc(text, isDigit)
}

func isPlaceholder(value []byte) bool {
	lower := bytes.ToLower(value)
	return slices.ContainsFunc([]string{"xxxxxx", "***", "...", "your", "changeme", "redacted", "placeholder"}, func(mark string) bool {
		return bytes.Contains(lower, []byte(mark))
	})
}

// isJWT looks at no more than the header and the start of the claims, so that a row of headers costs no more than one.
func isJWT(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("eyJ")) {
		return false
	}
	text = text[:min(len(text), 4*maxValue)]
	header := span(text, isEncoding)
	return header >= minEncoded && bytes.HasPrefix(text[header:], []byte(".eyJ"))
}

func isPEMBody(text []byte) bool {
	text, closed := bytes.CutPrefix(bytes.TrimPrefix(text, []byte(" BLOCK")), []byte("-----"))
	text = bytes.TrimLeft(text, " \n")
	return closed && (span(text, isEncoding) >= minEncoded || bytes.HasPrefix(text, []byte("MI")) || bytes.HasPrefix(text, []byte("Proc-Type")))
}

// hasAssignment reports whether a text gives a password or a key by name, or inside a URL.
func hasAssignment(text []byte) bool {
	for i, c := range text {
		var value []byte
		switch rest := text[i+1:]; {
		case c == ':' && bytes.HasPrefix(rest, []byte("//")):
			if hasURLPassword(rest[2:min(len(rest), maxValue)]) {
				return true
			}
			continue
		case c == ':' || c == '=':
			value = bytes.TrimPrefix(rest, []byte{'='})
		case c == ' ' && bytes.HasPrefix(rest, []byte("is ")):
			if value = rest[3:min(len(rest), maxValue)]; isExclaimed(value) {
				continue
			}
		default:
			continue
		}
		if least := leastLength(text[max(0, i-maxName):i]); least > 0 && isLiteral(value[:min(len(value), maxValue)], least) {
			return true
		}
	}
	return false
}

// isExclaimed reports whether a text begins with a plain word that ends a sentence, as in "the password is wrong!".
func isExclaimed(text []byte) bool {
	rest := text[span(text, func(c byte) bool { return isLetter(c) || c == '-' }):]
	after := bytes.TrimLeft(rest, "!")
	return len(after) < len(rest) && (len(after) == 0 || after[0] <= ' ' || after[0] == '"')
}

// leastLength returns how long a value must be to count as a secret after these words, or 0 if none would.
func leastLength(before []byte) int {
	before = bytes.TrimRight(before, ` "'*`)
	endsIn := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return len(before) >= len(name) && bytes.EqualFold(before[len(before)-len(name):], []byte(name))
		})
	}
	switch {
	case endsIn("password", "passwd", "pwd", "passphrase", "пароль", "senha", "contrasena", "密码"), bytes.HasSuffix(before, []byte("_PASS")):
		return 6
	case endsIn("secret"):
		return 12
	case endsIn("key"):
		before = bytes.TrimRight(before[:len(before)-len("key")], "_- ")
		if endsIn("api", "secret", "access", "private", "account") {
			return 12
		}
	case endsIn("token"):
		before = bytes.TrimRight(before[:len(before)-len("token")], "_- ")
		if !endsIn("page", "next", "continuation", "sync", "cursor", "progress", "idempotency", "from", "to") {
			return 16
		}
	}
	return 0
}

// isLiteral tells a value from the code, the type or the placeholder that often stands in its place.
func isLiteral(text []byte, least int) bool {
	text = bytes.TrimLeft(text, " ")
	value := bytes.TrimLeft(text, "\"'`")
	quoted := len(value) < len(text)
	value = bytes.TrimRight(value[:span(value, func(c byte) bool { return c > ' ' && bytes.IndexByte([]byte("\"'`,;&"), c) < 0 })], ".")
	if len(value) < least || bytes.ContainsAny(value, "()[]{}<>") || value[0] == '$' || value[0] == '/' || isPlaceholder(value) {
		return false
	}
	if !quoted && bytes.ContainsAny(value, ".") && !looksRandom(value, least) || bytes.HasPrefix(value, []byte("0x")) && len(value) == len("0x")+40 {
		return false // a member of an object, or the address of a token on a chain
	}
	return slices.ContainsFunc(value, isDigit) || bytes.ContainsAny(value[1:], "!#@")
}

func hasURLPassword(rest []byte) bool {
	authority := rest[:span(rest, func(c byte) bool { return c > ' ' && c != '/' && c != '"' && c != '\'' })]
	at := bytes.LastIndexByte(authority, '@')
	_, password, found := bytes.Cut(authority[:max(at, 0)], []byte{':'})
	return found && isLiteral(password, 6)
}
