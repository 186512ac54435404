package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/surety-network/surety/trust"
)

//go:embed report.html
var pageSource string

// The plot area of the curve, in the units of its viewBox.
const (
	left, right = 64.0, 610.0
	top, bottom = 12.0, 250.0
	shownScores = 15
)

type mark struct {
	At    float64
	Label string
}

type curve struct {
	Upper, Mean      string
	X, Y, Thresholds []mark
}

type bar struct {
	trust.Score
	Mean, Upper float64 // in percent of the width
}

func (r *Report) page() ([]byte, error) {
	t, err := template.New("").Funcs(template.FuncMap{
		"sum": sum, "bars": bars, "percent": func(part, whole int) string { return fmt.Sprintf("%.1f", 100*float64(part)/float64(max(whole, 1))) },
	}).Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = t.Execute(&page, struct {
		*Report
		Chart curve
	}{r, r.curve()})
	return page.Bytes(), err
}

func sum(value float64) string {
	if value > 0 && value < 100 {
		return fmt.Sprintf("%.3g", value)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f", value)
}

func bars(scores []trust.Score) (list []bar) {
	scores = scores[:min(len(scores), shownScores)]
	widest := math.SmallestNonzeroFloat64
	for _, s := range scores {
		widest = max(widest, s.Harm.Upper)
	}
	for _, s := range scores {
		list = append(list, bar{s, math.Round(1000*s.Harm.Mean/widest) / 10, math.Round(1000*s.Harm.Upper/widest) / 10})
	}
	return list
}

// curve plots harm on a scale of powers of ten, since the bound falls through several.
func (r *Report) curve() (c curve) {
	low, high := math.Inf(1), 0.0
	span := func(value float64) {
		if value > 0 {
			low, high = min(low, value), max(high, value)
		}
	}
	for _, v := range r.Verifiers {
		span(v.Budget)
	}
	for _, p := range r.Curve {
		span(p.Harm.Upper)
	}
	if span(r.Exam.Harm.Mean); high == 0 {
		span(1)
	}
	from := math.Floor(math.Log10(low))
	to := max(math.Ceil(math.Log10(high)), from+1)
	y := func(value float64) float64 {
		return math.Round(bottom - (bottom-top)*max(0, min(1, (math.Log10(value)-from)/(to-from))))
	}
	tasks := float64(max(r.Exam.Tasks, 1))
	x := func(n float64) float64 { return math.Round(left + (right-left)*min(1, n/tasks)) }
	var upper, mean strings.Builder
	for _, p := range r.Curve {
		fmt.Fprintf(&upper, "%g,%g ", x(float64(p.Tasks)), y(p.Harm.Upper))
		fmt.Fprintf(&mean, "%g,%g ", x(float64(p.Tasks)), y(p.Harm.Mean))
	}
	c.Upper, c.Mean = upper.String(), mean.String()
	for power := from; power <= to; power++ {
		c.Y = append(c.Y, mark{y(math.Pow(10, power)), sum(math.Pow(10, power))})
	}
	c.Y[0].Label = "≤ " + c.Y[0].Label
	for quarter := range 5 {
		n := math.Round(tasks * float64(quarter) / 4)
		c.X = append(c.X, mark{x(n), sum(n)})
	}
	for _, v := range r.Verifiers {
		c.Thresholds = append(c.Thresholds, mark{y(v.Budget), v.Name})
	}
	return c
}
