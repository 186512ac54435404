package upstream

import (
	"fmt"
	"strings"
)

// batchCommandLine returns the command line that runs a Windows batch file, such
// as npx.cmd, with its arguments intact. cmd.exe has quoting rules of its own,
// which os/exec does not follow: a space in the path or a & in an argument
// would otherwise start something else.
func batchCommandLine(script string, args []string) (string, error) {
	words := make([]string, 0, 1+len(args))
	for _, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", fmt.Errorf("a batch file cannot take the argument %q", word)
		}
		words = append(words, quoteForBatch(word))
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}

func quoteForBatch(word string) string {
	var out strings.Builder
	out.WriteByte('"')
	slashes := 0 // just before this character; the program halves those that precede a quote
	for _, r := range word {
		switch r {
		case '"':
			out.WriteString(strings.Repeat(`\`, slashes) + `""`)
		case '%':
			out.WriteString(`%%cd:~,%`) // a percent sign, then an empty substring, so that no variable expands
		default:
			out.WriteRune(r)
		}
		if slashes++; r != '\\' {
			slashes = 0
		}
	}
	return out.String() + strings.Repeat(`\`, slashes) + `"`
}
