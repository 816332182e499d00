// Package eventlog reads a Spark event log and says what adaptive query
// execution (AQE) did before each write.
package eventlog

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
)

// maxEventSize bounds one line. Events hold whole query plans, which can be large.
const maxEventSize = 256 * units.MB

// Read returns the writes of one application, in order. The path is a log
// file, compressed or not, or the folder of a rolling log.
func Read(ctx context.Context, s store.Store, path string) ([]Write, error) {
	app := newApplication()
	if err := app.load(ctx, s, path); err != nil {
		return nil, err
	}
	return app.writes(), nil
}

func (a *application) load(ctx context.Context, s store.Store, path string) error {
	parts, err := findParts(ctx, s, path)
	if err != nil {
		return fmt.Errorf("event log %s: %w", path, err)
	}
	for i, part := range parts {
		growing := i == len(parts)-1 && (part != path || strings.HasSuffix(part, ".inprogress"))
		if err := readPart(ctx, s, part, growing, a); err != nil {
			return fmt.Errorf("event log %s: %w", part, err)
		}
	}
	if !a.started {
		return fmt.Errorf("event log %s: it holds no Spark events; name a log under spark.eventLog.dir", path)
	}
	return nil
}

var rollingPart = lazyregexp.New(`^events_(\d+)_`)

func findParts(ctx context.Context, s store.Store, path string) ([]string, error) {
	entry, err := s.Stat(ctx, path)
	if err == nil && !entry.Dir {
		return []string{path}, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var parts []string
	index := map[string]int{}
	err = s.List(ctx, path, store.ListOptions{NamesOnly: true}, func(entry store.Entry) error {
		_, name := store.Split(entry.Path)
		if match := rollingPart.FindStringSubmatch(name); match != nil {
			index[entry.Path], _ = strconv.Atoi(match[1])
			parts = append(parts, entry.Path)
		}
		return nil
	})
	if err == nil && len(parts) == 0 {
		err = errors.New("no log is there; name one application's file, or its eventlog_v2_ folder")
	}
	slices.SortFunc(parts, func(a, b string) int { return cmp.Or(cmp.Compare(index[a], index[b]), cmp.Compare(a, b)) })
	// A compacted part stands for all before it.
	for i, part := range slices.Backward(parts) {
		if strings.HasSuffix(part, ".compact") {
			return parts[i:], err
		}
	}
	return parts, err
}

func readPart(ctx context.Context, s store.Store, path string, growing bool, app *application) error {
	file, err := s.Open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := decompress(path, file)
	if err != nil {
		return err
	}
	defer text.Close()
	return app.read(ctx, text, growing)
}

// read takes in one event a line. A log that is still growing may end in the middle of one.
func (a *application) read(ctx context.Context, text io.Reader, growing bool) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64*units.KB), maxEventSize)
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		if err := a.observe(lines.Bytes()); err != nil && (!growing || lines.Scan()) {
			return fmt.Errorf("line %d is not a Spark event (%w); if the log is compressed, keep its codec's file extension",
				number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("an event is over %s; lower spark.sql.maxPlanStringLength in the job",
			units.FormatSize(maxEventSize))
	case err != nil && (!growing || !errors.Is(err, io.ErrUnexpectedEOF)):
		return fmt.Errorf("it is damaged or cut short (%w); copy it again", err)
	}
	return ctx.Err()
}
