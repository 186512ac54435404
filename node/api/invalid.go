package api

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// maxNamed is how many faults of a request its problem's detail names.
const maxNamed = 5

// nameFaults puts the fields and causes of a request that fails its schema into
// the problem's detail, where huma says only that validation failed.
func nameFaults(_ huma.Context, _ string, body any) (any, error) {
	p, ok := body.(*huma.ErrorModel)
	if !ok || p.Detail != "validation failed" {
		return body, nil
	}
	var faults []string
	for _, e := range p.Errors[:min(len(p.Errors), maxNamed)] {
		_, field, _ := strings.Cut(e.Location, ".") // after body, query or path
		cause := strings.NewReplacer("unexpected property", "no such field", "jsontext: ", "not valid JSON: ").Replace(e.Message)
		faults = append(faults, fmt.Sprintf("%.200s: %.300s", cmp.Or(field, "body"), cause))
	}
	if more := len(p.Errors) - len(faults); more > 0 {
		faults = append(faults, fmt.Sprintf("and %d more", more))
	}
	p.Detail = strings.Join(faults, "; ")
	return p, nil
}
