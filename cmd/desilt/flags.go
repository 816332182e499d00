package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt/internal/base/units"
)

// sizeFlag adds a flag such as --memory 1GB. The target's value is the default.
func sizeFlag(cmd *cobra.Command, target *int64, name, usage string) {
	cmd.Flags().Var((*units.Size)(target), name, usage)
}

// durationFlag adds a flag such as --retain 7d. The target's value is the default.
func durationFlag(cmd *cobra.Command, target *time.Duration, name, usage string) {
	cmd.Flags().Var((*units.Duration)(target), name, usage)
	if *target == 0 {
		cmd.Flags().Lookup(name).DefValue = ""
	}
}

func dryRunFlag(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "dry-run", false, "print the plan and change nothing")
}

// settingsFlag collects KEY=VALUE pairs. A malformed one goes under the empty
// key, because an error from Set would echo what may be a secret.
type settingsFlag map[string]string

func (s *settingsFlag) Set(pair string) error {
	if *s == nil {
		*s = settingsFlag{}
	}
	key, value, ok := strings.Cut(pair, "=")
	if !ok {
		key = ""
	}
	(*s)[key] = value
	return nil
}

// complete checks the pairs, and adds those of the environment, which other users cannot see in ps.
func (s *settingsFlag) complete() error {
	if _, malformed := (*s)[""]; malformed {
		return errors.New("--storage-option takes KEY=VALUE")
	}
	var settings settingsFlag
	fromEnvironment := cmp.Or(os.Getenv("DESILT_STORAGE_OPTIONS"), "{}")
	err := json.Unmarshal([]byte(fromEnvironment), &settings)
	if err != nil || settings == nil {
		return errors.New("DESILT_STORAGE_OPTIONS must be a JSON object of strings")
	}
	maps.Copy(settings, *s)
	*s = settings
	return nil
}

func (*settingsFlag) Type() string   { return "KEY=VALUE" }
func (*settingsFlag) String() string { return "" }
