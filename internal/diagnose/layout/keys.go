package layout

import (
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// enoughPrefixes is how many different prefixes tell files apart, however many more values there are.
const enoughPrefixes = 32

// lacks says, for each sampled column, why ordering by it would let no reader skip a file. It is empty if it would.
func (s *sample) lacks(keeper table.BoundsKeeper) []string {
	lacks := make([]string, len(s.columns))
	if keeper == nil {
		return lacks
	}
	for i, column := range s.columns {
		bounds := keeper.KeyBounds(column.Path)
		lacks[i] = bounds.Lack
		if bounds.Lack == "" && column.Field.Kind == schema.String && differTooLate(s.values[i], bounds.Prefix) {
			lacks[i] = fmt.Sprintf("the table's statistics keep only the first %d characters of %s, "+
				"which most values share; raise that with %s first",
				bounds.Prefix, strings.Join(column.Path, "."), bounds.PrefixProperty)
		}
	}
	return lacks
}

// differTooLate reports whether distinct strings look alike when they are cut to a length.
func differTooLate(values []schema.Value, length int) bool {
	prefixes := map[string]bool{}
	for _, value := range values {
		text, _ := value.(string)
		letters := []rune(text)
		prefixes[string(letters[:min(length, len(letters))])] = true
	}
	return len(prefixes) < min(enoughPrefixes, (len(values)+1)/2)
}

// missedOrder says what stands in the way of an order.
func (s *sample) missedOrder(order trial, lacks []string) string {
	var names, reasons []string
	for _, key := range order.keys {
		names = append(names, strings.Join(s.columns[key].Path, "."))
		if lacks[key] != "" {
			reasons = append(reasons, lacks[key])
		}
	}
	return fmt.Sprintf("Ordered by %s, the queries could read about %s, but %s.",
		strings.Join(names, ", "), units.FormatShare(order.share), strings.Join(reasons, ", and "))
}
