package table

// LandingZone is a snapshot of a folder of JSON or CSV files. It can be measured, and ingest can load it, but no
// operation is permitted on it.
type LandingZone interface {
	Snapshot

	// Strays returns globs, as ingest takes them, for what lies in the folder but is not part of the zone.
	Strays() []string
}
