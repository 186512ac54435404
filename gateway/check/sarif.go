package check

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/surety-network/surety/trust/scan"
)

// SARIF is a log in the Static Analysis Results Interchange Format 2.1.0.
type SARIF struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool struct {
		Driver struct {
			Name  string `json:"name"`
			Rules []rule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Results []result `json:"results"`
}

type rule struct {
	ID          string  `json:"id"`
	Description message `json:"shortDescription"`
}

type message struct {
	Text string `json:"text"`
}

type result struct {
	RuleID       string            `json:"ruleId"`
	Level        string            `json:"level"`
	Message      message           `json:"message"`
	Locations    []location        `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type location struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
	Logical []logicalLocation `json:"logicalLocations"`
}

type logicalLocation struct {
	Name string `json:"fullyQualifiedName"`
}

// SARIF returns the findings for code scanning. Those of a live server are
// placed in a file of its name, since viewers show none without a file.
func (r Report) SARIF() SARIF {
	var log run
	log.Tool.Driver.Name = "surety"
	for i, tool := range r.Tools {
		line := 1
		if r.lines != nil {
			line = r.lines[i]
		}
		for _, f := range tool.Findings {
			f.Where = tool.Name + "." + f.Where
			log.add(f, r.source, line)
		}
	}
	for _, f := range r.Findings {
		log.add(f, r.source, 1)
	}
	return SARIF{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []run{log}}
}

func (log *run) add(f scan.Finding, file string, line int) {
	rules := &log.Tool.Driver.Rules
	if !slices.ContainsFunc(*rules, func(known rule) bool { return known.ID == f.Rule }) {
		*rules = append(*rules, rule{f.Rule, message{"Text that " + f.Why}})
	}
	at := location{Logical: []logicalLocation{{f.Where}}}
	at.Physical.Artifact.URI, at.Physical.Region.Line = fileURI(file), line
	level := "warning"
	if f.Verdict == scan.Block {
		level = "error"
	}
	// In a message, braces are placeholders and [text](target) is a link.
	text := strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace("Text that " + f.String())
	log.Results = append(log.Results, result{
		RuleID: f.Rule, Level: level, Message: message{text}, Locations: []location{at},
		Fingerprints: map[string]string{"passage/v1": fmt.Sprintf("%.16x", sha256.Sum256([]byte(f.String())))},
	})
}

func fileURI(path string) string {
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
