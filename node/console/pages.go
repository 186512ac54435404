package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/trust"
)

const (
	passportRoute = "GET /agents/{id}/passport"
	badgeRoute    = "GET /agents/{id}/badge.svg"
)

//go:embed public
var public embed.FS

// pages are what anyone may see of an agent. They have no script, and load nothing.
type pages struct {
	*views
	allowance *rate.Limiter
	look      func() look
}

// look is the parsed templates, and the policy that admits their one style sheet.
type look struct {
	templates *template.Template
	policy    string
}

func newPages(v *views) pages {
	return pages{views: v, allowance: rate.NewLimiter(publicRate, publicBurst), look: sync.OnceValue(newLook)}
}

func newLook() look {
	theme, _ := web.ReadFile("web/theme.css") // both are embedded
	own, _ := public.ReadFile("public/passport.css")
	style := strings.ReplaceAll(string(theme)+string(own), "\r", "") // a browser hashes it without them
	hash := sha256.Sum256([]byte(style))
	return look{
		policy: fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
			base64.StdEncoding.EncodeToString(hash[:])),
		templates: template.Must(template.New("").Funcs(template.FuncMap{
			"style": func() template.CSS { return template.CSS(style) },
			"day":   func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
			"time":  func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
			"plain": visible,
			"badge": newBadge,
		}).ParseFS(public, "public/passport.html", "public/badge.svg")),
	}
}

// visible replaces the characters that could hide or reorder text.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func (p pages) mount(mux *http.ServeMux) {
	mux.Handle(passportRoute, p.page("passport.html", "text/html; charset=utf-8"))
	mux.Handle(badgeRoute, p.page("badge.svg", "image/svg+xml"))
}

func (p pages) page(name, contentType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		protect(w, p.look().policy)
		w.Header().Set("Cache-Control", "no-cache") // a revocation must show at once
		if !p.allowance.Allow() {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "This node has had too many such requests; try again.", http.StatusTooManyRequests)
			return
		}
		var body bytes.Buffer
		sheet, err := p.sheet(r.Context(), r.PathValue("id"))
		if err == nil {
			err = p.look().templates.ExecuteTemplate(&body, name, sheet)
		}
		if known, ok := errors.AsType[huma.StatusError](err); ok {
			http.Error(w, known.Error(), known.GetStatus())
		} else if err != nil {
			p.Log.Error("a passport could not be shown", "cause", err)
			http.Error(w, "The node could not do this; its log has the cause.", http.StatusInternalServerError)
		} else {
			w.Header().Set("Content-Type", contentType)
			_, _ = body.WriteTo(w) // the reader has gone
		}
	}
}

// badge is a sheet in a few words of our own, and the room that they take.
type badge struct {
	Text, Colour     string
	TextWidth, Width int
}

// newBadge is never green, which would read as approval. Its date is that of the oldest check that counts.
func newBadge(s Sheet) badge {
	b := badge{Text: string(s.Status), Colour: "#8a5a00"}
	var oldest time.Time
	for _, c := range s.Checks {
		if c.Counted && c.usual && (oldest.IsZero() || c.Issued.Before(oldest)) {
			oldest = c.Issued
		}
	}
	switch {
	case s.Status == trust.Revoked || s.Status == trust.Forked:
		b.Colour = "#b3261e"
	case s.Status == trust.Good && oldest.IsZero():
		b.Text, b.Colour = "level 0", "#5b6372"
	case s.Status == trust.Good:
		b.Text, b.Colour = fmt.Sprintf("level %d, checked %s", s.Level, oldest.UTC().Format(time.DateOnly)), "#3b4fc4"
	}
	const label, margin = 62, 8
	b.TextWidth = len(b.Text) * 61 / 10
	b.Width = label + b.TextWidth + 2*margin
	return b
}
