package agentcard

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
)

// payloads returns the distinct byte strings that a signer may have taken for
// the card's canonical form. The specification drops default values but keeps
// required fields; the SDKs drop both, and fields that they do not know; other
// signers drop nothing. A card is read only from the form that verifies.
func payloads(members canon.Object) ([][]byte, error) {
	known := maps.Clone(members)
	maps.DeleteFunc(known, func(name string, _ jsontext.Value) bool { return !isCardField(name) })
	var forms [][]byte
	for _, card := range []canon.Object{members, known} {
		whole, err := canon.Marshal(card)
		if err != nil {
			return nil, err
		}
		var tree any
		if err := json.Unmarshal(whole, &tree); err != nil {
			return nil, err
		}
		forms = append(forms, whole)
		for _, drop := range []func(string, any) bool{isOptionalDefault, isDefault, isZero} {
			form, err := canon.Marshal(prune(tree, drop))
			if err != nil {
				return nil, err
			}
			forms = append(forms, form)
		}
	}
	slices.SortFunc(forms, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	return slices.CompactFunc(forms, bytes.Equal), nil
}

// prune copies a JSON value without the members and elements that drop names, innermost first.
func prune(value any, drop func(name string, value any) bool) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, member := range value {
			if member = prune(member, drop); !drop(name, member) {
				kept[name] = member
			}
		}
		return kept
	case []any:
		kept := []any{}
		for _, element := range value {
			if element = prune(element, drop); !drop("", element) {
				kept = append(kept, element)
			}
		}
		return kept
	}
	return value
}

// isDefault leaves false alone, but for the one flag that A2A does not mark optional.
func isDefault(name string, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false && name == "required"
}

func isZero(name string, value any) bool { return value == false || isDefault(name, value) }

func isOptionalDefault(name string, value any) bool {
	return isDefault(name, value) && !isRequired(name) && name != "" && name != "tags"
}

func isRequired(name string) bool {
	return slices.Contains([]string{
		"name", "description", "version", "supportedInterfaces", "capabilities", "defaultInputModes", "defaultOutputModes", "skills",
	}, name)
}

func isCardField(name string) bool {
	return isRequired(name) || slices.Contains([]string{"provider", "documentationUrl", "iconUrl", "securitySchemes", "securityRequirements"}, name)
}
