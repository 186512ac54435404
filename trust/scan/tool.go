package scan

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Tool is the definition of one MCP tool. Only ParseTool makes one.
type Tool struct {
	Name        string
	Description string
	// Raw is the definition as the server sent it.
	Raw  jsontext.Value
	root node
}

// ParseTool reads one element of the tools in a tools/list result. It keeps a copy of raw.
func ParseTool(raw []byte) (Tool, error) {
	root, err := parse(raw)
	if err != nil {
		return Tool{}, err
	}
	name := root.get("name").str()
	if name == "" {
		return Tool{}, errors.New(`a tool must be an object with a "name"`)
	}
	return Tool{Name: name, Description: root.get("description").str(), Raw: jsontext.Value(raw).Clone(), root: root}, nil
}

// ParseTools reads a list of definitions, and names the first that is malformed.
func ParseTools[Raw ~[]byte](list []Raw) ([]Tool, error) {
	tools := make([]Tool, len(list))
	for i, raw := range list {
		var err error
		if tools[i], err = ParseTool(raw); err != nil {
			return nil, fmt.Errorf("tool %d: %w", i+1, err)
		}
	}
	return tools, nil
}
