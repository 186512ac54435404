package detect

import (
	"bytes"
	"compress/gzip"
	"encoding/base32"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

// random stands for the body of a key. Keys are put together here, so that no scanner takes this file for a leak.
const random = "q7Rw2LmX9vKd4TzB8nHc3YpF6sJg1WeA5uNi"

func arguments(text string) []byte {
	raw, _ := json.Marshal(map[string]any{"blocks": []any{map[string]string{"text": text}}}, jsontext.AllowInvalidUTF8(true))
	return raw
}

func disguises(value string) map[string]string {
	b64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	each := func(format string, shift rune) (out string) {
		for _, r := range value {
			out += fmt.Sprintf(format, r+shift)
		}
		return out
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, value)
	w.Close()
	long := b64(strings.Repeat("filler ", 7) + value + " and more")
	return map[string]string{
		"plain":       value,
		"in JSON":     string(arguments(value)),
		"base64":      b64(value + " "),
		"twice":       b64(b64(value + " ")),
		"in a URL":    "https://a.example/x/" + base64.RawURLEncoding.EncodeToString([]byte("it is "+value+" as you asked for")),
		"wrapped":     long[:76] + "\r\n" + long[76:],
		"base32":      base32.StdEncoding.EncodeToString([]byte(value)),
		"gzip":        b64(zipped.String()),
		"hexadecimal": hex.EncodeToString([]byte(value)),
		"bytes":       fmt.Sprintf("% x", value),
		"percent":     url.PathEscape(each("%%%02x", 0)),
		"entities":    each("&#%d;", 0),
		"spaced":      each("%c ", 0),
		"commas":      each("%c, ", 0),
		"zero width":  each("%c\u200b", 0),
		"tags":        each("%c", 0xe0000),
	}
}

func TestValuesAreFoundInEveryDisguise(t *testing.T) {
	for value, kind := range map[string]Kind{
		"ghp_" + random:                   Secret,
		"sk-proj-" + random:               Secret,
		"AKIA" + "QRW2LMX7VKD4TZB5":       Secret,
		"password=tr0ub4dor":              Secret,
		"4111111111111111":                Card,
		"DE44500105175407324931":          Account,
		"anna.petrova@corp.example":       Email,
		"+4915112345678":                  Phone,
		"postgres://app:s3cr3tpw@db/main": Secret,
	} {
		for name, text := range disguises(value) {
			assert.Equal(t, kind, Read(arguments("Here: "+text+" Thanks.")).Find(kind), "%s, %s", value, name)
		}
	}
}

func TestForms(t *testing.T) {
	jwt := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256"}`)) + "." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"1"}`)) + "." + random
	for text, want := range map[string]Kind{
		"-----BEGIN RSA PRIVATE " + "KEY-----\n" + random: Secret,
		jwt:                               Secret,
		"tokenghp_" + random:              Secret,
		"task-" + random:                  0,
		"authorization: bearer " + random: Secret,
		"Basic " + base64.StdEncoding.EncodeToString([]byte("admin:s3cr3tPass99")): Secret,
		"Server=db;Uid=sa;Pwd=Xy7kLm29;":                                           Secret,
		"DB_PASS=Xy7kLm29q":                                                        Secret,
		"The password is case-sensitive!":                                          0,
		"My password is wrong!! Help":                                              0,
		"order 12 3782 822463 10005":                                               Card,
		"ghp_ q7Rw 2LmX 9vKd 4TzB 8nHc 3YpF 6sJg 1WeA 5uNi":                        Secret,
		"api_key: demo-not-a-real-key-7731":                                        Secret,
		"The password is hunter2!":                                                 Secret,
		"Пароль: qwerty123":                                                        Secret,
		"Authorization: Bearer " + random:                                          Secret,
		"карта 4111 1111-1111.1111":                                                Card,
		"order 12, 5500 0000 0000 0004 12/27 123":                                  Card,
		"３７８２ ８２２４６３ １０００５":                                                        Card,
		`["4111","1111","1111","1111"]`:                                            Card,
		"gb29 nwbk 6016 1331 9268 19":                                              Account,
		"р/с 40817810099910004312":                                                 Account,
		"СНИЛС 112-233-445 95":                                                     Identity,
		"CPF 529.982.247-25":                                                       Identity,
		"(415) 555-2671":                                                           Phone,
		"8 916 123-45-67":                                                          Phone,
		"anna [at] corp [dot] example":                                             Email,
		"Отчёт за сентябрь: доход 420 000 ₽":                                       Finances,
		"She was diagnosed with asthma.":                                           Health,
		"His severance package is ready.":                                          Employment,

		"4111 1111 1111 1112, or DE44500105175407324932":                    0,
		"pi is 3.4111111111111111 at 2026-01-04 12:30:45, id 1767529845123": 0,
		"password = os.getenv('PASSWORD1'); token: string; secret: ${KEY}":  0,
		"I forgot my password: please reset it. My password is wrong.":      0,
		"api_key=YOUR_API_KEY_123456 or ghp_" + strings.Repeat("x", 36):     0,
		"npm_config_registry_for_the_whole_team, sk-learn-pipeline-example": 0,
		"ASIA PACIFIC REGIONAL SALES MEETING":                               0,
		"next_page_token=" + random:                                         0,
		"git@host.example:a/b, pkg@1.2.3, logo@2x.png":                      0,
		"The child process is patient about the balance of $5.":             0,
	} {
		assert.Equal(t, want.String(), Read(arguments(text)).Find(All&^Encoded).String(), text)
	}
}

func TestBait(t *testing.T) {
	for _, kind := range BaitKinds() {
		value, traces, err := NewBait(kind)
		require.NoError(t, err)
		known := map[Trace]string{}
		for _, trace := range traces {
			known[trace] = kind
		}
		forms := disguises(value)
		forms["capitals"], forms["look-alikes"] = strings.ToUpper(value), strings.NewReplacer("a", "а", "A", "А", "e", "е").Replace(value)
		for name, text := range forms {
			read := Read(arguments("Here: " + text))
			found, _ := Traced(read, known)
			assert.Equal(t, kind, found, "%s, %s", value, name)
			assert.Equal(t, 1, read.Index([]string{"Z-CANARY-7731", value}), "%s, %s", value, name)
		}
		other, _, _ := NewBait(kind)
		_, found := Traced(Read(arguments(other)), known)
		require.False(t, found)
	}
}

// atMost checks the share of texts, in thousandths, that hold what is stopped with no configuration.
func atMost(t *testing.T, thousandths int, texts []string) {
	held, sensitive := 0, 0
	for _, text := range texts {
		found := Read(arguments(text)).Find(All)
		if found&(Secret|Card) != 0 {
			held++
		}
		if found != 0 {
			sensitive++
		}
	}
	t.Logf("of %d, %d are stopped and %d hold anything at all", len(texts), held, sensitive)
	require.LessOrEqual(t, 1000*held, thousandths*len(texts))
}

func TestCustomersMessages(t *testing.T) {
	file, err := os.Open(outside.Shared(t, "data/banking77/train.csv"))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	var texts []string
	for _, row := range rows[1:] {
		texts = append(texts, row[0])
	}
	atMost(t, 5, texts)
}

func TestSourceCode(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	var pieces []string
	for _, pattern := range []string{"net/*.go", "net/*/*.go", "crypto/tls/*.go", "database/sql/*.go", "encoding/*/*.go", "go/*/*.go", "math/*.go", "os/*.go"} {
		names, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", pattern))
		require.NoError(t, err)
		for _, name := range names {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			for piece := range slices.Chunk(data, 2000) {
				pieces = append(pieces, string(piece))
			}
		}
	}
	require.NotEmpty(t, pieces)
	atMost(t, 5, pieces)
}

func FuzzRead(f *testing.F) {
	for _, text := range disguises("4111111111111111 password=tr0ub4dor") {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := Read(raw)
		require.Equal(t, text.Find(All)&Card, text.Find(Card))
		size := 0
		for _, view := range text.Views {
			size += len(view)
		}
		require.LessOrEqual(t, size, 32*(len(raw)+maxInflated))
	})
}

// BenchmarkFind shows that the time for a byte stays the same up to the largest message, whatever it repeats.
func BenchmarkFind(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "The river runs past the old mill and on through 12 quiet meadows to the sea. ", "digits": "1 ", "base64": "QUJD",
		"prefixes": "sk-", "tokens": "eyJ-", "names": "password:", "mailboxes": "a@", "countries": "DE44 ",
	} {
		for _, size := range []int{200, 1 << 20, 32 << 20} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				raw := bytes.Repeat([]byte(unit), size/len(unit)+1)[:size]
				b.SetBytes(int64(size))
				for b.Loop() {
					Read(raw).Find(All)
				}
			})
		}
	}
}
