package causes

import (
	"strings"

	"github.com/desilt/desilt/internal/store"
)

// TableFor suggests where to load a landing zone: beside it or, if it is a whole bucket, within it.
func TableFor(zone string) string {
	if _, name := store.Split(zone); name == "" {
		return store.Join(zone, "table")
	}
	return strings.TrimSuffix(zone, "/") + "_table"
}

// landingCause is the one cause of a folder of JSON or CSV files: whatever writes them, the cure is to load them.
func landingCause(s *subject) Cause {
	remedies := s.job().forLandingZone()
	return newCause(LandingZone, 1, s.Writer, s.evidence(LandingZone), remedies[:1])
}
