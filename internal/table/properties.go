package table

import (
	"fmt"

	"github.com/desilt/desilt/internal/base/units"
)

const (
	// AutoProperty is Desilt's own switch on a table. False turns off all that auto does to it,
	// and true overrides the properties by which the table tells other services not to compact it.
	AutoProperty = "desilt.auto"
	// MergeGapProperty is how an owner states the pause that follows each merge.
	MergeGapProperty = "desilt.merge-gap"
)

// Speller checks a property's value, given in lower case, and returns it as it is to be stored.
type Speller func(text string) (string, error)

// OwnProperties are those of Desilt's that users may set, on any format that has properties.
var OwnProperties = map[string]Speller{
	AutoProperty:     SpellSwitch,
	MergeGapProperty: spellDuration,
}

// SpellSwitch is the Speller of a property that is true or false.
func SpellSwitch(text string) (string, error) {
	if text != "true" && text != "false" {
		return "", fmt.Errorf("%q is neither true nor false", text)
	}
	return text, nil
}

func spellDuration(text string) (string, error) {
	_, err := units.ParseDuration(text)
	return text, err
}
