package object

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/scratch"
	"github.com/desilt/desilt/internal/store"
)

// ErrUnconditional marks the refusal of a store that has no create-if-absent.
var ErrUnconditional = errors.New("the store ignores conditional writes")

// Prover is a store that can test its create-if-absent before any work depends on it.
type Prover interface {
	ProveConditions(ctx context.Context, dir string) error
}

// CreateIfAbsent always sends one request, because services that honour the
// condition there may still ignore it when they complete an upload in parts.
func (s *Store) CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error {
	dir, _ := store.Split(path)
	if err := s.ProveConditions(ctx, dir); err != nil {
		return err
	}
	var content spool
	defer content.discard()
	buffered := bufio.NewWriterSize(&content, 64<<10)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return s.putIfAbsent(ctx, path, content.reader(), content.size)
}

func (s *Store) putIfAbsent(ctx context.Context, path string, content io.ReaderAt, size int) error {
	return s.send(ctx, put, path, func() error {
		return s.bucket.Put(ctx, keyOf(path), io.NewSectionReader(content, 0, int64(size)), true)
	})
}

// ProveConditions refuses a service that lets a hidden object in dir be created twice.
func (s *Store) ProveConditions(ctx context.Context, dir string) error {
	s.proofMu.Lock()
	defer s.proofMu.Unlock()
	if s.proven || !s.bucket.Traits().MayIgnoreConditions {
		return nil
	}
	probe := store.Join(dir, ".desilt-probe-"+rand.Text())
	create := func() error { return s.putIfAbsent(ctx, probe, strings.NewReader("probe"), len("probe")) }
	err := create()
	if err == nil || errors.Is(err, fs.ErrExist) {
		err = create()
		graceCtx, release := interrupt.WithGrace(ctx)
		defer release()
		_ = s.deleteOne(graceCtx, probe) // A role that only appends may not delete.
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		s.proven = true
		return nil
	case err == nil || errors.Is(err, errors.ErrUnsupported):
		refusal := failure.Refusef(
			"%s: the store at %s ignores conditional PUT (If-None-Match), so two writers could overwrite each other's "+
				"commits; upgrade it or, for a Delta table, have all writers use DynamoDB and give "+
				"--s3-commits dynamodb:TABLE",
			dir, s.bucket.Traits().Endpoint)
		return store.Mark(refusal, ErrUnconditional)
	}
	return err
}

// spool holds content in memory, and in a temporary file once it is large.
type spool struct {
	memory []byte
	file   *scratch.File
	size   int
}

func (s *spool) Write(p []byte) (n int, err error) {
	s.size += len(p)
	if s.size <= 2*PartSize {
		s.memory = append(s.memory, p...)
		return len(p), nil
	}
	if s.file == nil {
		s.file, err = scratch.Create("", "desilt-commit-")
		if err != nil {
			return 0, err
		}
		if _, err := s.file.Write(s.memory); err != nil {
			return 0, err
		}
		s.memory = nil
	}
	return s.file.Write(p)
}

func (s *spool) reader() io.ReaderAt {
	if s.file != nil {
		return s.file
	}
	return bytes.NewReader(s.memory)
}

func (s *spool) discard() { s.file.Discard() }
