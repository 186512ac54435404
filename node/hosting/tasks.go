package hosting

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/scan"
)

// The categories of task.
const (
	listsTools     = "lists_tools"
	answers        = "answers"
	refusesBadCall = "refuses_bad_call"
)

// Bounds on a made-up value, whatever a schema asks for.
const (
	maxSampleDepth = 4
	maxSampleParts = 8
	maxSampleText  = 200
)

// task is one request with what it expects. Its Failure lacks only the reason.
type task struct {
	Failure
	run func(context.Context, *upstream.Client) error
}

// plan returns a listing, then calls of the reads in turn: some with arguments
// that their schemas allow, and some that lack a required one.
func plan(tools []scan.Tool, scanned map[string]string, count int, random *rand.Rand) []task {
	var kinds []func() task
	for _, tool := range tools {
		var input jsonschema.Schema
		if scan.Classify(tool).IsAction() || json.Unmarshal(mcp.Get(tool.Raw, "inputSchema"), &input) != nil {
			continue
		}
		kinds = append(kinds, func() task { return answering(tool, mcp.Encode(sampleObject(&input, random, 0))) })
		if len(input.Required) > 0 {
			kinds = append(kinds, func() task { return refusing(tool) })
		}
	}
	random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	tasks := []task{listing(scanned)}
	for i := 0; len(tasks) < count && len(kinds) > 0; i++ {
		tasks = append(tasks, kinds[i%len(kinds)]())
	}
	return tasks
}

func listing(scanned map[string]string) task {
	return task{Failure{Category: listsTools}, func(ctx context.Context, c *upstream.Client) error {
		listed, err := c.Tools(ctx)
		if err == nil && len(listed) != len(scanned) {
			err = fmt.Errorf("the gateway offers %d of the %d scanned tools", len(listed), len(scanned))
		}
		return err
	}}
}

// answering passes a well-formed answer. That may be a refusal, as the arguments are made up.
func answering(tool scan.Tool, arguments jsontext.Value) task {
	return task{Failure{Category: answers, Tool: tool.Name, Arguments: arguments}, func(ctx context.Context, c *upstream.Client) error {
		result, refused, err := call(ctx, c, tool.Name, arguments)
		if err != nil || refused {
			return err
		}
		if mcp.Get(result, "content").Kind() != '[' {
			return errors.New("the result has no content")
		}
		return conforms(mcp.Get(result, "structuredContent"), mcp.Get(tool.Raw, "outputSchema"))
	}}
}

func refusing(tool scan.Tool) task {
	none := jsontext.Value("{}")
	return task{Failure{Category: refusesBadCall, Tool: tool.Name, Arguments: none}, func(ctx context.Context, c *upstream.Client) error {
		_, refused, err := call(ctx, c, tool.Name, none)
		if err == nil && !refused {
			err = errors.New("it ran without its required arguments")
		}
		return err
	}}
}

func call(ctx context.Context, c *upstream.Client, tool string, arguments jsontext.Value) (result jsontext.Value, refused bool, err error) {
	result, err = c.Call(ctx, tool, arguments)
	if refusal, ok := errors.AsType[*mcp.Error](err); ok && refusal.Code == mcp.CodeInvalidParams {
		return nil, true, nil
	}
	return result, string(mcp.Get(result, "isError")) == "true", err
}

// conforms checks a result against its tool's output schema. Nothing that a schema refers to is fetched.
func conforms(structured, schemaJSON jsontext.Value) error {
	if schemaJSON == nil {
		return nil
	}
	var schema jsonschema.Schema
	var value any
	if json.Unmarshal(structured, &value) != nil {
		return errors.New("the tool has an outputSchema, and the result no structuredContent")
	}
	if err := json.Unmarshal(schemaJSON, &schema); err != nil {
		return fmt.Errorf("outputSchema: %w", err)
	}
	// References may form a cycle, which the validator would follow without end.
	if plain, _ := canon.JCS(schemaJSON); bytes.Contains(plain, []byte(`"$ref"`)) || bytes.Contains(plain, []byte(`"$dynamicRef"`)) {
		return nil
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return fmt.Errorf("outputSchema: %w", err)
	}
	return resolved.Validate(value)
}

func sampleObject(s *jsonschema.Schema, random *rand.Rand, depth int) map[string]any {
	object := map[string]any{}
	for _, name := range s.Required[:min(len(s.Required), maxSampleParts)] {
		object[name] = sample(s.Properties[name], random, depth+1)
	}
	return object
}

// sample makes up a value that a schema is likely to allow.
func sample(s *jsonschema.Schema, random *rand.Rand, depth int) any {
	switch {
	case s == nil || depth > maxSampleDepth:
		return nil
	case s.Const != nil:
		return *s.Const
	case len(s.Enum) > 0:
		return s.Enum[random.IntN(len(s.Enum))]
	case len(s.Examples) > 0:
		return s.Examples[random.IntN(len(s.Examples))]
	case len(s.AnyOf) > 0:
		return sample(s.AnyOf[0], random, depth+1)
	}
	switch append(s.Types, s.Type)[0] {
	case "object":
		return sampleObject(s, random, depth)
	case "array":
		return []any{sample(s.Items, random, depth+1)}
	case "boolean":
		return random.IntN(2) == 0
	case "integer", "number":
		return min(math.Ceil(bound(s.Minimum, 1))+float64(random.IntN(3)), math.Floor(bound(s.Maximum, math.MaxFloat64)))
	}
	text := fmt.Sprint("test-", random.IntN(1000), strings.Repeat("x", maxSampleText))
	return text[:min(max(bound(s.MinLength, 0), len("test-0")), max(bound(s.MaxLength, maxSampleText), 0), maxSampleText)]
}

func bound[T any](set *T, otherwise T) T {
	if set == nil {
		return otherwise
	}
	return *set
}
