package mandate

import (
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/trust/settings"
)

func drawBudget(t *rapid.T) settings.Amount {
	return settings.Amount{Decimal: decimal.New(rapid.Int64Range(0, 10000).Draw(t, "cents"), -2)}
}

func drawTools(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", AnyTool}), 0, 3).Draw(t, "tools")
}

var drawCategory = rapid.SampledFrom([]string{"x", "x/y", "xy", "z"})

func drawChildren(t *rapid.T) *Children {
	return &Children{
		Max: rapid.IntRange(1, 3).Draw(t, "max"), Depth: rapid.IntRange(0, 4).Draw(t, "depth"), Rate: rapid.IntRange(0, 200).Draw(t, "rate"),
		Tools: drawTools(t), Budget: drawBudget(t), Categories: rapid.SliceOfN(drawCategory, 0, 2).Draw(t, "categories"),
	}
}

// Whatever each parent signs, nothing grows on the way down, and a family never has more than its root gave.
func TestGrantsOnlyNarrow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root := drawChildren(t)
		var hire func(above Grant, depth int)
		hire = func(above Grant, depth int) {
			var wishes []Grant
			given, count := decimal.Zero, 0
			for range rapid.IntRange(0, 4).Draw(t, "children") {
				wish := Grant{Scope: Scope{drawCategory.Draw(t, "scope")}, Tools: drawTools(t), Rate: rapid.IntRange(0, 300).Draw(t, "rate"), Children: drawChildren(t)}
				if rapid.Bool().Draw(t, "names a budget") {
					wish.Budget = new(drawBudget(t))
				}
				wishes = append(wishes, wish)
				child, err := above.Children.Fit(wishes)
				if err != nil {
					continue
				}
				given, count = given.Add(child.Budget.Decimal), count+1
				require.True(t, given.LessThanOrEqual(decimal.Min(above.Budget.Decimal, above.Children.Budget.Decimal)))
				require.LessOrEqual(t, count, root.Max)
				require.LessOrEqual(t, depth, max(root.Depth, 1))
				require.LessOrEqual(t, child.Rate, above.Rate)
				require.True(t, above.Scope.Covers(child.Scope.Category) && root.covers(child.Scope.Category))
				for _, tool := range []string{"a", "b", "c", "other"} {
					require.True(t, above.Allows(tool) || !child.Allows(tool), tool)
				}
				hire(child.Grant, depth+1)
			}
		}
		hire(Grant{Tools: root.Tools, Rate: max(root.Rate, defaultRate), Budget: &root.Budget, Children: root}, 1)
	})
}
