package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/ownership"
)

// permitOwner refuses unless this metadata is the authority on the table's files.
func (s *snapshot) permitOwner(ctx context.Context, operation table.Operation) error {
	claim := ownership.Claim{
		Layout: ownership.Iceberg, Store: s.store, Location: store.LocalPath(s.Location),
		Properties: s.Properties, Outdated: s.outdated,
	}
	if head := s.current(); head != nil {
		claim.Summary = head.Summary
	}
	if s.state.File == "" {
		claim.Leftover = s.leftByCreation
	}
	// A REST catalog need not say which file it read.
	if _, named := catalog.FileVersion(s.state.File); named {
		claim.Pointer = &ownership.Pointer{
			File: s.state.File, Number: s.currentNumber(), Homes: s.metadataHomes(), Versions: s.versionsNumbered,
		}
	}
	if err := s.owner.judge.Permit(ctx, claim, operation); err != nil {
		return fmt.Errorf("%s cannot be changed: %w", s.owner.name, err)
	}
	return nil
}

// metadataHomes includes the previous version's folder, where a commit that changes the folder may still write.
func (s *snapshot) metadataHomes() []string {
	homes := []string{s.Dir("metadata")}
	if len(s.MetadataLog) > 0 {
		previous, _ := store.Split(s.MetadataLog[len(s.MetadataLog)-1].File)
		homes = append(homes, previous)
	}
	return homes
}

func (s *snapshot) outdated(ctx context.Context) (bool, error) {
	newest, err := s.owner.refresh(ctx)
	if errors.Is(err, fs.ErrNotExist) && s.state.File == "" {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return newest.state.File != s.state.File, nil
}

// leftByCreation recognises the metadata of a first commit that has not reached the
// catalog. Manifests may be anyone's, but another table would have versions too.
func (s *snapshot) leftByCreation(path string) bool {
	dir, name := store.Split(path)
	if store.Canonical(dir) != store.Canonical(s.Dir("metadata")) {
		return false
	}
	if version, isVersion := catalog.FileVersion(path); isVersion {
		return version == 0 && catalog.WrittenFor(s.owner.handle, path)
	}
	return strings.HasSuffix(name, ".avro")
}
