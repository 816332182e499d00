package predicate

import (
	"fmt"
	"strings"
)

// CheckSyntax finds the mistakes in a condition that show without a table.
func CheckSyntax(where string) error {
	if strings.TrimSpace(where) == "" {
		return nil
	}
	if _, err := parse(where); err != nil {
		return fmt.Errorf("cannot filter by %.200q: %w", where, err)
	}
	return nil
}
