package ownership

import "github.com/desilt/desilt/internal/base/failure"

// Registration is what a catalog says of a table that was opened by its name. The zero value says nothing.
type Registration struct {
	// Keeper names the service that owns the table's commits or its upkeep, if one does.
	Keeper string
	// ReadOnly means that the catalog lets this user only read the table's files.
	ReadOnly bool
	// Transactional means that the catalog decides which of the files in the folder count.
	Transactional bool
	// Bucketed means that readers rely on which file a row is in.
	Bucketed bool
	// KnowsBuckets means that the catalog would say so if the table were bucketed.
	KnowsBuckets bool
}

// permit refuses what the catalog rules out. Only a copy leaves the table's own files as they are.
func (r Registration) permit(changesTable bool) error {
	switch {
	case r.Transactional:
		return failure.Refusef("its catalog says that it is transactional, and decides which of its files count; " +
			"use that catalog's own compaction, such as Hive's ALTER TABLE ... COMPACT")
	case !changesTable:
		return nil
	case r.Bucketed:
		return failure.Refusef("its catalog says that it is bucketed, and readers take the bucket from the file name; " +
			"rewrite the table with the engine that made it")
	}
	return r.PermitChange()
}

// PermitChange refuses if the catalog keeps this user from changing or deleting any of the table's files.
func (r Registration) PermitChange() error {
	switch {
	case r.Keeper != "":
		return failure.Refusef("it is managed by %s, which owns its commits and its upkeep; maintain it there", r.Keeper)
	case r.ReadOnly:
		return failure.Refusef("its catalog lends credentials only for reading it; ask for the right to modify it")
	}
	return nil
}
