package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

// History implements table.Snapshot. It ends where the log has been cleaned up.
func (s *snapshot) History(ctx context.Context, limit int) ([]table.Commit, error) {
	files, err := s.newestCommits(ctx, limit)
	if err != nil {
		return nil, err
	}
	history := make([]table.Commit, len(files))
	err = s.table.eachRead(ctx, len(files), func(ctx context.Context, i int) error {
		err := s.describeCommit(ctx, files[i], &history[i])
		if err == nil {
			history[i].Version = strconv.FormatInt(s.version-int64(i), 10)
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if gone := slices.IndexFunc(history, func(c table.Commit) bool { return c.Version == "" }); gone >= 0 {
		history = history[:gone]
	}
	return history, nil
}

// newestCommits returns up to limit consecutive commits, newest first.
func (s *snapshot) newestCommits(ctx context.Context, limit int) (files []logFile, err error) {
	var older *listing
	for version := s.version; version >= 0 && len(files) < limit; version-- {
		if c := s.tailCommit(version); c != nil {
			files = append(files, c.file)
			continue
		}
		if older == nil {
			older, err = s.table.listLog(ctx, s.version-int64(limit)+1)
			if err != nil {
				return nil, err
			}
		}
		file, found := older.commits[version]
		if !found {
			break
		}
		files = append(files, file)
	}
	return files, nil
}

func (s *snapshot) describeCommit(ctx context.Context, file logFile, c *table.Commit) error {
	var all header
	builder := s.newFileBuilder(table.Scan{})
	dataChange := false
	if version, _, _ := splitLogName(file.path); s.tailCommit(version) != nil {
		c.Added = make([]table.File, 0, s.tailCommit(version).adds)
	}
	// A new deletion vector removes and adds a file that stays where it is.
	removed := map[string]int64{}
	hasVectors := s.supports("deletionVectors")
	err := s.table.readJSON(ctx, file, false, func(b *block) error {
		all.merge(&b.header)
		for i := range b.files {
			a := &b.files[i]
			dataChange = dataChange || a.dataChange
			if !a.remove {
				builder.locate(a)
				path := s.table.pathOf(s.table.nameOf(a.path))
				c.Added = append(c.Added,
					table.File{Path: path, Size: a.size, Modified: a.time, Rows: a.rows, Partition: builder.last.Partition})
				continue
			}
			c.FilesRemoved++
			c.BytesRemoved += max(a.size, 0)
			if hasVectors {
				removed[s.table.pathOf(s.table.nameOf(a.path))] = max(a.size, 0)
			}
		}
		return nil
	})
	c.Added = slices.DeleteFunc(c.Added, func(f table.File) bool {
		size, stays := removed[f.Path]
		if stays {
			c.FilesRemoved--
			c.BytesRemoved -= size
		}
		return stays
	})
	describeWriter(c, &all)
	c.Time = commitTime(all.commitInfo, file)
	if !dataChange && c.FilesRemoved == 0 && len(c.Added) > 0 {
		// Only what the log says of existing files has changed.
		c.Added = nil
	}
	c.Kind = kindOf(c, dataChange)
	return err
}

func describeWriter(c *table.Commit, h *header) {
	info := h.commitInfo
	c.Operation = lookupText(info, "operation")
	c.Engine = cmp.Or(lookupText(info, "engineInfo"), lookupText(info, "clientVersion"))
	c.Parameters = textMap(lookup(info, "operationParameters"))
	c.Metrics = textMap(lookup(info, "operationMetrics"))
	var application string
	if len(h.transactions) > 0 {
		application = h.transactions[0].AppID
	}
	labelled := func(kind string) string {
		if id := lookupName(info, kind, kind+"Id"); id != "" {
			return kind + " " + id
		}
		return ""
	}
	c.Writer = cmp.Or(c.Parameters["queryId"], application, labelled("job"), labelled("notebook"))
	for _, path := range [][]string{{"userMetadata"}, {"job", "jobName"}, {"notebook", "notebookPath"}} {
		if name := lookupName(info, path...); name != "" {
			c.Parameters[path[len(path)-1]] = name
		}
	}
}

// lookupName is lookupText, but takes null for no name.
func lookupName(data []byte, path ...string) string {
	if string(lookup(data, path...)) == "null" {
		return ""
	}
	return lookupText(data, path...)
}

func kindOf(c *table.Commit, dataChange bool) table.CommitKind {
	switch operation := strings.ToUpper(c.Operation); {
	case undo.Marked(c.Parameters):
		return table.Undone
	case operation == "MERGE" || operation == "UPDATE" || operation == "DELETE":
		return table.Merged
	case operation == "STREAMING UPDATE":
		return table.Streamed
	case operation == "OPTIMIZE" || !dataChange && c.FilesRemoved > 0:
		return table.Compacted
	case len(c.Added) == 0 || operation == "RESTORE" || operation == "CONVERT" || operation == "CLONE":
		return table.Other
	case c.FilesRemoved > 0:
		return table.Overwritten
	}
	return table.Appended
}

func commitTime(info []byte, file logFile) time.Time {
	for _, key := range []string{"inCommitTimestamp", "timestamp"} {
		if millis := lookupCount(info, key); millis > 0 {
			return time.UnixMilli(millis).UTC()
		}
	}
	return time.Unix(0, file.modified).UTC()
}

// lookupText returns the content of a string, and any other value as it is written.
func lookupText(data []byte, path ...string) string {
	s := scanner{data: lookup(data, path...)}
	if s.peek() == '"' {
		return string(s.text())
	}
	return string(s.data)
}

func textMap(object []byte) map[string]string {
	texts := map[string]string{}
	s := scanner{data: object}
	for key := range s.members() {
		texts[string(key)] = lookupText(s.value())
	}
	return texts
}
