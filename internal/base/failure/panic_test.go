package failure

import (
	"errors"
	"strings"
	"testing"
)

func indexPastTheEnd(values []int) error {
	values[3]++
	return nil
}

func TestAPanicBecomesAnErrorWithItsStack(t *testing.T) {
	err := Catch(func() error { return indexPastTheEnd(nil) })
	for _, want := range []string{"index out of range", "indexPastTheEnd"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAnOrdinaryErrorKeepsItsClass(t *testing.T) {
	if err := Catch(func() error { return Refusef("no") }); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}
