package detect

import (
	"bytes"
	"slices"
	"strings"
)

// number is a run of groups of digits, as in "4111 1111-1111.1111".
type number struct {
	text       []byte // that it stands in
	start, end int
	digits     []byte
	ends       []int // of each group, in digits
}

// numbers finds cards, phones, and the accounts and papers that only a word nearby tells from any number.
func numbers(text []byte, want Kind) (found Kind) {
	n := number{text: text}
	for i := 0; i < len(text); i++ {
		if !isDigit(text[i]) {
			continue
		}
		n.read(i)
		i = n.end
		if len(n.digits) < 9 || n.inWord() {
			continue
		}
		if n.hasCard() {
			found |= Card
		}
		if want&^(Card|Secret) != 0 {
			found |= n.personal()
		}
	}
	return found
}

func (n *number) read(at int) {
	n.start, n.digits, n.ends = at, n.digits[:0], n.ends[:0]
	for {
		n.end = at + span(n.text[at:], isDigit)
		n.digits = append(n.digits, n.text[at:n.end]...)
		n.ends = append(n.ends, len(n.digits))
		rest := n.text[n.end:min(len(n.text), n.end+maxSeparator+1)]
		gap := span(rest, func(c byte) bool { return !isAlnum(c) && c != ':' && c != '+' && c < 0x80 })
		if at = n.end + gap; gap == len(rest) || !isDigit(rest[gap]) || len(n.ends) > 4*maxGroups {
			return
		}
	}
}

// inWord reports whether the number is part of a hash or an id.
func (n *number) inWord() bool {
	before := n.text[max(0, n.start-8):n.start]
	for len(before) > 0 && isLetter(before[len(before)-1]) {
		if before = before[:len(before)-1]; len(before) > 0 && isDigit(before[len(before)-1]) {
			return true
		}
	}
	return len(n.ends) == 1 && n.end < len(n.text) && isLetter(n.text[n.end])
}

// hasCard tries each group alone, those in a row that are written as a card is, and
// the number from its start. A long table of figures is tried only group by group.
func (n *number) hasCard() bool {
	fraction := len(n.ends) == 2 && n.text[n.start+n.ends[0]] == '.'
	from := 0
	for i, end := range n.ends {
		switch {
		case isCard(n.digits[from:end]) && !fraction,
			i > 0 && !fraction && len(n.digits) <= maxGroups+2 && isCard(n.digits[:end]),
			i >= 3 && len(n.ends) <= maxGroups && n.grouped(i, 4, 4, 4, 4) && isCard(n.digits[end-16:end]),
			i >= 2 && len(n.ends) <= maxGroups && n.grouped(i, 4, 6, 5) && isCard(n.digits[end-15:end]):
			return true
		}
		from = end
	}
	return false
}

// grouped reports whether the groups up to the one at last have these sizes.
func (n *number) grouped(last int, sizes ...int) bool {
	first, start := last+1-len(sizes), 0
	if first > 0 {
		start = n.ends[first-1]
	}
	for i, size := range sizes {
		if start += size; n.ends[first+i] != start {
			return false
		}
	}
	return true
}

// isCard checks the network's prefix and length, and Luhn's digit.
func isCard(digits []byte) bool {
	size := len(digits)
	if size < 14 || size > 19 {
		return false
	}
	issued := false
	switch prefix := string(digits[:2]); {
	case prefix == "34" || prefix == "37":
		issued = size == 15
	case prefix == "30" || prefix == "36" || prefix == "38":
		issued = size == 14
	case prefix == "62":
		issued = size >= 16
	case prefix[0] == '4', prefix >= "51" && prefix <= "55", prefix >= "22" && prefix <= "27", prefix == "35", prefix == "60", prefix == "64", prefix == "65":
		issued = size == 16
	}
	sum := 0
	for i, d := range digits {
		if d -= '0'; (size-i)%2 == 0 {
			d = 2*d%10 + d/5
		}
		sum += int(d)
	}
	return issued && sum%10 == 0
}

func (n *number) personal() Kind {
	size, written := len(n.digits), n.text[n.start:n.end]
	if size > 20 {
		return 0
	}
	before := bytes.TrimRight(n.text[max(0, n.start-nearby):n.start], "(")
	after := func(words ...string) bool { return containsAny(bytes.ToLower(before), words) }
	shape := func(ends ...int) bool { return slices.Equal(n.ends, ends) }
	switch {
	case size == 20 && after("счет", "счёт", "р/с", "account"):
		return Account
	case size <= 10 && after("passport", "паспорт", "ssn", "social security"), shape(3, 5, 9) && written[3] == '-',
		size == 11 && (shape(3, 6, 9, 11) || after("снилс", "cpf")) && (isSNILS(n.digits) || isCPF(n.digits)):
		return Identity
	case size > 15 || len(n.ends) == 2 && bytes.ContainsAny(written, ".,"):
	case bytes.HasSuffix(before, []byte{'+'}) && n.digits[0] != '0', // E.164
		shape(3, 6, 10) && n.digits[0] >= '2' && !bytes.ContainsAny(written, ","), shape(1, 4, 7, 11) && n.digits[0] == '1',
		size == 11 && n.digits[0] == '8' && (n.digits[1] == '9' || shape(1, 4, 7, 9, 11)),
		after("phone", "tel:", "tel.", "mobile", "call me", "whatsapp", "телефон", "тел.", "telefon", "celular", "movil", "电话", "手机"):
		return Phone
	}
	return 0
}

// weighted sums digits under weights that fall by one from the first.
func weighted(digits []byte, first int) (sum int) {
	for i, d := range digits {
		sum += int(d-'0') * (first - i)
	}
	return sum
}

// isSNILS checks a Russian insurance number, and isCPF a Brazilian taxpayer's.
func isSNILS(d []byte) bool { return weighted(d[:9], 9)%101%100 == int(d[9]-'0')*10+int(d[10]-'0') }

func isCPF(d []byte) bool {
	return weighted(d[:9], 10)*10%11%10 == int(d[9]-'0') && weighted(d[:10], 11)*10%11%10 == int(d[10]-'0')
}

// ibanLengths gives each country's code and the length of its IBANs.
const ibanLengths = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 EG29 ES24 FI18 FO18 FR27 " +
	"GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 " +
	"MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SE24 SI19 SK24 SM27 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20"

func hasIBAN(text []byte) bool {
	for i := 0; i+15 <= len(text); i++ {
		if !isLetter(text[i]) || !isLetter(text[i+1]) || i > 0 && isAlnum(text[i-1]) {
			continue
		}
		if digits := bytes.TrimPrefix(text[i+2:], []byte{' '}); !isDigit(digits[0]) || !isDigit(digits[1]) {
			continue
		}
		at := strings.Index(ibanLengths, string([]byte{text[i] &^ 0x20, text[i+1] &^ 0x20}))
		if at >= 0 && isIBAN(text[i:], int(ibanLengths[at+2]-'0')*10+int(ibanLengths[at+3]-'0')) {
			return true
		}
	}
	return false
}

// isIBAN checks the remainder by 97 of the first so many letters and digits, which must end a word.
func isIBAN(text []byte, length int) bool {
	var kept [34]byte
	n, i := 0, 0
	for ; i < min(len(text), 3*length) && n < length; i++ {
		if c := text[i]; isAlnum(c) {
			kept[n], n = c, n+1
		} else if c != ' ' && c != '-' && c != '.' && c != '\n' {
			return false
		}
	}
	remainder := 0
	for k := range n {
		if c := kept[(k+4)%n]; isDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c|0x20-'a') + 10) % 97
		}
	}
	return n == length && remainder == 1 && (i == len(text) || !isAlnum(text[i]))
}
