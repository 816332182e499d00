package folder

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/textfile"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Landing is a folder that, if it has no Parquet or ORC, is taken as a landing zone of JSON or CSV files.
type Landing struct {
	*Table
	// LeastFiles is how many such files Survey counts as data.
	LeastFiles int
}

// Survey is that of the Table, but counts a landing zone's files too.
func (l Landing) Survey(ctx context.Context) (hasData bool, nested []string, err error) {
	hasData, nested, err = l.Table.Survey(ctx)
	if hasData || err != nil {
		return hasData, nested, err
	}
	zone, err := l.surveyed.asLandingZone(ctx)
	if err != nil {
		return false, nil, err
	}
	return len(zone.files) >= max(1, l.LeastFiles), nested, nil
}

// Snapshot returns a table.LandingZone, or else the Table's own.
func (l Landing) Snapshot(ctx context.Context) (table.Snapshot, error) {
	if l.surveyed == nil {
		if _, _, err := l.Table.Survey(ctx); err != nil {
			return nil, err
		}
	}
	if len(l.surveyed.files) > 0 {
		return l.Table.Snapshot(ctx)
	}
	zone, err := l.surveyed.asLandingZone(ctx)
	if err != nil {
		return nil, err
	}
	if len(zone.files) == 0 {
		return l.Table.Snapshot(ctx)
	}
	l.surveyed = nil
	if err := zone.describe(ctx); err != nil {
		return nil, err
	}
	zone.info.Format = zone.files[0].format
	zone.info.NonParquet = strings.ToUpper(zone.info.Format)
	return zone, nil
}

type landingZone struct{ *snapshot }

// asLandingZone takes the JSON and CSV files as the data, all under the format of most of them.
func (s *snapshot) asLandingZone(ctx context.Context) (landingZone, error) {
	zone := landingZone{&snapshot{table: s.table, nested: s.nested}}
	sniffed := map[string]string{}
	jsonFiles := 0
	for _, entry := range s.others {
		format, err := landingFormat(ctx, s.table.store, entry, sniffed)
		if err != nil {
			return zone, err
		}
		if format == "" {
			zone.others = append(zone.others, entry)
			continue
		}
		if format == textfile.JSON {
			jsonFiles++
		}
		zone.files = append(zone.files, dataFile{Entry: entry})
	}
	format := textfile.CSV
	if 2*jsonFiles >= len(zone.files) {
		format = textfile.JSON
	}
	for i := range zone.files {
		zone.files[i].format = format
	}
	return zone, nil
}

var extensionLike = lazyregexp.New(`^\.[A-Za-z][A-Za-z0-9]{0,9}$`)

// landingFormat returns "" for a file that is neither JSON nor CSV. Firehose writes no extension, and logs have their
// own, so it reads the top of one file for each kind of numbered name.
func landingFormat(ctx context.Context, s store.Store, file store.Entry, sniffed map[string]string) (string, error) {
	name := path.Base(file.Path)
	if strings.HasSuffix(name, ".metadata.json") {
		return "", nil // It is what remains of an Iceberg table.
	}
	if format := textfile.FormatOf(name); format != "" {
		return format, nil
	}
	extension := strings.ToLower(path.Ext(name))
	if !extensionLike.MatchString(extension) {
		extension = ""
	}
	isOtherKind := !MayHoldData(name) && extension != ".txt"
	if isOtherKind || file.Size == 0 || !strings.ContainsAny(name, "0123456789") {
		return "", nil
	}
	if format, found := sniffed[extension]; found {
		return format, nil
	}
	top := make([]byte, min(file.Size, 64<<10))
	err := s.ReadAt(ctx, file.Path, top, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if inflated, err := gzip.NewReader(bytes.NewReader(top)); err == nil {
		top, _ = io.ReadAll(io.LimitReader(inflated, 64)) // Only the top was read, so the stream may end early.
	}
	sniffed[extension] = ""
	if bytes.HasPrefix(bytes.TrimSpace(top), []byte(`{"`)) {
		sniffed[extension] = textfile.JSON
	}
	return sniffed[extension], nil
}

func (z landingZone) Permit(_ context.Context, operation table.Operation) error {
	return failure.Refusef("%s is a landing zone of %s files, so %s does not apply; load it with ingest",
		z.table.root, z.info.NonParquet, operation)
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// Strays names other files by their extension, unless one of the zone's files has that too.
func (z landingZone) Strays() []string {
	globs := map[string]bool{}
	for _, name := range z.table.options.Skip {
		globs[globEscaper.Replace(name)+"/**"] = true
	}
	for _, dir := range z.nested {
		relative, _ := below(z.table.root, dir)
		globs[globEscaper.Replace(relative)+"/**"] = true
	}
	used := map[string]bool{"": true}
	for _, file := range z.files {
		used[path.Ext(file.Path)] = true
	}
	for _, file := range z.others {
		if file.Size == 0 {
			continue // Ingest passes over it.
		}
		if extension := path.Ext(file.Path); used[extension] {
			globs[globEscaper.Replace(path.Base(file.Path))] = true
		} else {
			globs["*"+globEscaper.Replace(extension)] = true
		}
	}
	return slices.Sorted(maps.Keys(globs))
}
