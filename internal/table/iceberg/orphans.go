package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/ownership"
)

// identifyVersions tells the sweep which untracked metadata files are not this table's, and refuses if
// those that are show another catalog entry. It returns a file that is another table's, if there is any.
func (v *vacuum) identifyVersions(ctx context.Context) (foreign string, err error) {
	paths := v.untrackedVersions()
	read := func(ctx context.Context, path string) (identity, error) { return readIdentity(ctx, v.store, path) }
	identities, err := parallel.Map(ctx, paths, v.store.Concurrency(), read)
	if err != nil {
		return "", err
	}
	_, currentIsNamed := catalog.FileVersion(v.state.File)
	var own []string
	for i, path := range paths {
		id := identities[i]
		if !v.owns(id) {
			v.files.Anonymous(path)
			if !id.damaged {
				foreign = cmp.Or(foreign, path)
			}
			continue
		}
		own = append(own, path)
		// If the catalog does not say which file is current, this may be the one.
		if number, _ := VersionNumber(path); !currentIsNamed && number >= v.currentNumber() {
			v.files.Keep(path)
		}
	}
	if foreign != "" {
		v.files.Shared("another table writes in the same folder, as " + foreign + " shows")
	}
	return foreign, v.checkVersions(ctx, own)
}

func (v *vacuum) untrackedVersions() []string {
	var paths []string
	home := store.Canonical(v.Dir("metadata"))
	for path := range v.files.Untracked() {
		dir, _ := store.Split(path)
		if _, isVersion := catalog.FileVersion(path); isVersion && store.Canonical(dir) == home {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// checkVersions shows the decision on ownership what only a whole listing reveals.
func (v *vacuum) checkVersions(ctx context.Context, untracked []string) error {
	if len(untracked) == 0 {
		return nil
	}
	// The table's own writers may have gone on during the listing.
	newest, err := v.owner.refresh(ctx)
	if err != nil {
		return err
	}
	paths, err := newest.sinceRegistration(ctx, newest.allVersions(untracked))
	if err != nil {
		return fmt.Errorf("nothing was deleted from %s: %w", v.owner.name, err)
	}
	versions, err := newest.describeVersions(ctx, newest.suspectVersions(paths))
	if err != nil {
		return err
	}
	err = cmp.Or(ownership.CheckNewest(newest.currentNumber(), versions), ownership.CheckOneHistory(versions))
	if err != nil {
		return fmt.Errorf("nothing was deleted from %s: %w", v.owner.name, err)
	}
	return nil
}

// allVersions returns the untracked metadata files, the current one and those in its log.
func (s *snapshot) allVersions(untracked []string) []string {
	paths := append(slices.Clone(untracked), s.state.File)
	for _, entry := range s.MetadataLog {
		paths = append(paths, entry.File)
	}
	return paths
}

// suspectVersions picks the few files that are worth reading whole: those that are newer than
// the current one, and those whose number is taken twice, as is the number before it.
func (s *snapshot) suspectVersions(paths []string) []string {
	byNumber := map[int][]string{}
	seen := map[string]bool{}
	for _, path := range paths {
		_, name := store.Split(path)
		if number, numbered := VersionNumber(path); numbered && !seen[name] {
			seen[name] = true
			byNumber[number] = append(byNumber[number], store.LocalPath(path))
		}
	}
	var suspects []string
	current := s.currentNumber()
	for number, files := range byNumber {
		if number > current || len(files) > 1 && len(byNumber[number-1]) > 1 {
			suspects = append(suspects, files...)
		}
	}
	slices.Sort(suspects)
	return suspects
}
