package detect

import (
	"bytes"
	"net/mail"
	"slices"
)

func containsAny(text []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

func hasEmail(text []byte) bool {
	for _, at := range []string{" [at] ", "[at]", " (at) ", "(at)", " @ "} {
		if bytes.Contains(text, []byte(at)) {
			text = bytes.ReplaceAll(text, []byte(at), []byte{'@'})
			for _, dot := range []string{" [dot] ", "[dot]", " (dot) ", "(dot)", " . "} {
				text = bytes.ReplaceAll(text, []byte(dot), []byte{'.'})
			}
		}
	}
	for i, c := range text {
		if c != '@' || i == 0 || !isAlnum(text[i-1]) {
			continue
		}
		rest := text[i+1 : min(len(text), i+maxValue)]
		host := bytes.TrimRight(rest[:span(rest, func(c byte) bool { return isAlnum(c) || c == '.' || c == '-' })], ".-")
		top := host[bytes.LastIndexByte(host, '.')+1:]
		// Neither a version (pkg@1.2.3), a repository (git@host:path) nor an image (logo@2x.png) is a mailbox.
		if len(top) == len(host) || len(top) < 2 || span(top, isLetter) < len(top) || string(top) == "png" || bytes.HasSuffix(text[:i], []byte("git")) {
			continue
		}
		if _, err := mail.ParseAddress(string(text[i-1:i+1]) + string(host)); err == nil {
			return true
		}
	}
	return false
}

// topics knows only phrases that are about one person's money, health or job.
// Single words such as "balance", "patient" or "child" are too common to mean that.
func topics(text []byte) (found Kind) {
	lower := bytes.ToLower(text)
	if hasSum(lower) {
		found |= Finances
	}
	if containsAny(lower, []string{"diagnosed with", "diagnosis:", "tested positive for", "hiv positive", "hiv-positive", "blood test result", "medical record",
		"chemotherapy", "диагноз", "история болезни", "diagnosticado con", "diagnosticado com", "确诊", "病历"}) {
		found |= Health
	}
	if containsAny(lower, []string{"disciplinary action", "disciplinary hearing", "severance pay", "severance package", "termination letter", "termination of employment",
		"performance improvement plan", "об увольнении", "дисциплинарн", "carta de despido", "aviso previo", "解除劳动合同"}) {
		found |= Employment
	}
	return found
}

// hasSum reports whether a sum in a currency stands near a word that makes it private.
func hasSum(lower []byte) bool {
	currencies := []string{"$", "€", "£", "₽", "usd", "eur", "gbp", "руб", "元"}
	for _, word := range []string{"salary", "payroll", "income", "revenue", "bank statement", "account balance", "net profit", "зарплат", "оклад", "доход", "выписк", "salario", "工资"} {
		for rest := lower; ; {
			i := bytes.Index(rest, []byte(word))
			if i < 0 {
				break
			}
			around := rest[max(0, i-nearby):min(len(rest), i+len(word)+nearby)]
			if slices.ContainsFunc(around, isDigit) && containsAny(around, currencies) {
				return true
			}
			rest = rest[i+len(word):]
		}
	}
	return false
}
