package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/ownership"
)

// VersionNumber returns the number in the name of a metadata file. It returns false for other files,
// and for <uuid>.metadata.json, which writers without a catalog stage: its first digits are no number.
func VersionNumber(path string) (int, bool) {
	const dashesInUUID = 4
	number, isMetadata := catalog.FileVersion(path)
	_, name := store.Split(path)
	if !isMetadata || strings.Count(name, "-") == dashesInUUID {
		return 0, false
	}
	return number, true
}

// currentNumber falls back on the metadata log, because a REST catalog need not say which file it read.
func (s *snapshot) currentNumber() int {
	if number, numbered := VersionNumber(s.state.File); numbered {
		return number
	}
	if len(s.MetadataLog) == 0 {
		return 0
	}
	previous, _ := VersionNumber(s.MetadataLog[len(s.MetadataLog)-1].File)
	return previous + 1
}

// identity says whose a metadata file is. Version 1 of the format allows a table to have no UUID.
type identity struct {
	uuid   string
	isView bool
	// damaged is set for a file that is gone, or that a failed write cut short before the UUID.
	damaged bool
}

// IsView reports whether a metadata file is that of a view, which lies in a warehouse as a table's does.
func IsView(ctx context.Context, s store.Store, path string) bool {
	id, err := readIdentity(ctx, s, path)
	return err == nil && id.isView
}

func readIdentity(ctx context.Context, s store.Store, path string) (identity, error) {
	id, err := scanIdentity(ctx, s, path)
	if isGoneOrCutShort(err) {
		return identity{damaged: true}, nil
	}
	if err != nil {
		return identity{}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return id, nil
}

func isGoneOrCutShort(err error) bool {
	_, malformed := errors.AsType[*jsontext.SyntacticError](err)
	return malformed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrNotExist)
}

// scanIdentity reads no further than it must, since a metadata file may be large.
func scanIdentity(ctx context.Context, s store.Store, path string) (identity, error) {
	file, err := catalog.OpenFile(ctx, s, path)
	if err != nil {
		return identity{}, err
	}
	defer file.Close()
	decoder := jsontext.NewDecoder(file)
	if _, err := decoder.ReadToken(); err != nil {
		return identity{}, err
	}
	for decoder.PeekKind() != '}' {
		key, err := decoder.ReadToken()
		if err != nil {
			return identity{}, err
		}
		switch key.String() {
		case "view-uuid":
			return identity{isView: true}, nil
		case "table-uuid":
			value, err := decoder.ReadToken()
			return identity{uuid: value.String()}, err
		}
		if err := decoder.SkipValue(); err != nil {
			return identity{}, err
		}
	}
	return identity{}, nil
}

// outline is the part of a metadata file that shows what it was made from, and what it added.
type outline struct {
	Snapshots []struct {
		ID           int64  `json:"snapshot-id"`
		ManifestList string `json:"manifest-list"`
	} `json:"snapshots"`
	Log []metadata.LogEntry `json:"metadata-log"`
}

// readOutline returns nil for a file that a failed write cut short.
func readOutline(ctx context.Context, s store.Store, path string) (*outline, error) {
	file, err := catalog.OpenFile(ctx, s, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if errors.Is(err, io.ErrUnexpectedEOF) && strings.Contains(path, ".gz") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var content outline
	err = json.Unmarshal(text, &content)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil
	}
	return &content, err
}

// describeVersions gathers the facts on numbered metadata files. It leaves out those that are gone, and
// those with another UUID, such as a table that was dropped and made again leaves.
func (s *snapshot) describeVersions(ctx context.Context, paths []string) ([]ownership.Version, error) {
	versions := make([]ownership.Version, len(paths))
	err := s.inParallel(ctx, len(paths), func(ctx context.Context, i int) error {
		id, err := readIdentity(ctx, s.store, paths[i])
		if err != nil || !s.owns(id) {
			return err
		}
		version, err := s.describeVersion(ctx, paths[i])
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", paths[i], err)
		}
		versions[i] = version
		return nil
	})
	return slices.DeleteFunc(versions, func(version ownership.Version) bool { return version.Path == "" }), err
}

func (s *snapshot) describeVersion(ctx context.Context, path string) (ownership.Version, error) {
	entry, err := s.store.Stat(ctx, path)
	if err != nil {
		return ownership.Version{}, err
	}
	number, _ := VersionNumber(path)
	version := ownership.Version{
		Path: path, Number: number, Modified: entry.Modified, ForThisEntry: catalog.WrittenFor(s.owner.handle, path),
	}
	content, err := readOutline(ctx, s.store, path)
	if err != nil {
		return version, err
	}
	if content == nil {
		version.Broken = true
		return version, nil
	}
	version.Parent = content.parent(number)
	if number == s.currentNumber()+1 {
		version.Broken, err = s.lacksNewSnapshot(ctx, content)
	}
	return version, err
}

// parent is "" if the log ends with an older file, as it does when REPLACE TABLE commits after other writers.
func (o *outline) parent(number int) string {
	if len(o.Log) == 0 {
		return ""
	}
	file := o.Log[len(o.Log)-1].File
	if previous, numbered := VersionNumber(file); !numbered || previous != number-1 {
		return ""
	}
	_, name := store.Split(file)
	return name
}

// lacksNewSnapshot reports whether a snapshot that the next version adds has lost its manifest list.
// A writer whose commit failed deletes that, and with some catalogs leaves the metadata file.
func (s *snapshot) lacksNewSnapshot(ctx context.Context, next *outline) (bool, error) {
	for _, added := range next.Snapshots {
		if added.ManifestList == "" || s.Snapshot(added.ID) != nil {
			continue
		}
		_, err := s.store.Stat(ctx, store.LocalPath(added.ManifestList))
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// versionsNumbered implements ownership.Pointer's Versions, with one short listing however long the history is.
func (s *snapshot) versionsNumbered(ctx context.Context, number int) ([]ownership.Version, error) {
	prefix := fmt.Sprintf("%05d-", number)
	if isHadoopVersion(s.state.File) {
		prefix = fmt.Sprintf("v%d.", number)
	}
	options := store.ListOptions{NamesOnly: true, Prefix: prefix}
	entries, err := store.ListAll(ctx, s.store, store.LocalPath(s.Dir("metadata")), options)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		// A table that was registered in a catalog has used the same numbers before.
		beforeRegistration := isHadoopVersion(entry.Path) && !isHadoopVersion(s.state.File)
		if found, numbered := VersionNumber(entry.Path); numbered && found == number && !beforeRegistration {
			paths = append(paths, entry.Path)
		}
	}
	return s.describeVersions(ctx, paths)
}

func (s *snapshot) owns(id identity) bool { return id.uuid != "" && id.uuid == s.UUID }
