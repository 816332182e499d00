package s3commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

const tempFolder = ".tmp"

var commitName = lazyregexp.New(`^\d{20}\.json$`)

// dynamoStore speaks the protocol of Spark's S3DynamoDBLogStore. A commit is
// written to a temporary object and claimed in DynamoDB, which decides it.
// Whoever next sees the claim copies the object into the log.
type dynamoStore struct {
	store.Store
	log    string
	claims *claims
}

func newDynamoStore(
	ctx context.Context, s store.Store, location, dynamoTable string, settings object.Settings,
) (store.Store, error) {
	c, err := openClaims(ctx, location, dynamoTable, settings)
	if err != nil {
		return nil, err
	}
	return dynamoStore{s, store.Join(location, logFolder), c}, nil
}

// List first completes a commit that is claimed but not yet in the log.
func (s dynamoStore) List(
	ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error,
) error {
	if dir == s.log {
		if err := s.recover(ctx); err != nil {
			return err
		}
	}
	return s.Store.List(ctx, dir, options, visit)
}

func (s dynamoStore) recover(ctx context.Context) error {
	open, err := s.claims.open(ctx)
	for _, c := range open {
		err = s.publish(ctx, c)
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = s.claims.complete(ctx, c, c.tablePath)
		}
		if err != nil {
			break
		}
	}
	return err
}

func (s dynamoStore) CreateIfAbsent(ctx context.Context, file string, write func(io.Writer) error) error {
	dir, name := store.Split(file)
	if dir != s.log {
		return s.Store.CreateIfAbsent(ctx, file, write)
	}
	if !commitName.MatchString(name) {
		return s.createSame(ctx, file, write)
	}
	// Claims expire, so an old version is guarded by its file alone.
	if err := s.absent(ctx, file); err != nil {
		return err
	}
	c := claim{fileName: path.Base(file), tempPath: path.Join(tempFolder, path.Base(file)+"."+uuid.NewString())}
	if err := store.Write(ctx, s, store.Join(s.log, c.tempPath), write); err != nil {
		return err
	}
	err := s.claims.make(ctx, c)
	if errors.Is(err, fs.ErrExist) {
		return s.yield(ctx, file)
	}
	if err != nil {
		return err
	}
	if err := s.publish(ctx, c); err != nil {
		return err
	}
	_ = s.claims.complete(ctx, c, s.claims.tablePaths...) // The next reader does it otherwise.
	return nil
}

// yield returns fs.ErrExist once the winner's commit can be read.
func (s dynamoStore) yield(ctx context.Context, file string) error {
	if err := s.recover(ctx); err != nil {
		return err
	}
	if err := s.absent(ctx, file); err != nil {
		return err
	}
	return failure.Refusef(
		"DynamoDB table %s has an entry for %s, which is not in the log; "+
			"if an earlier table was dropped from this path, delete its entries",
		s.claims.table, file)
}

// publish copies a claimed commit into the log.
func (s dynamoStore) publish(ctx context.Context, c claim) error {
	file := store.Join(s.log, c.fileName)
	if err := s.absent(ctx, file); err != nil {
		return err
	}
	return s.createSame(ctx, file, func(w io.Writer) error {
		r, err := s.Open(ctx, store.Join(s.log, c.tempPath))
		if err != nil {
			// Not wrapped: the file that is missing is not the one asked for.
			return fmt.Errorf("DynamoDB table %s has a commit for %s that cannot be read: %s",
				s.claims.table, file, err.Error())
		}
		defer r.Close()
		_, err = io.Copy(w, r)
		return err
	})
}

// createSame creates a file for which every writer has equivalent content, so that a store without conditions will do.
func (s dynamoStore) createSame(ctx context.Context, file string, write func(io.Writer) error) error {
	err := s.Store.CreateIfAbsent(ctx, file, write)
	if !errors.Is(err, object.ErrUnconditional) {
		return err
	}
	if err := s.absent(ctx, file); err != nil {
		return err
	}
	return store.Write(ctx, s, file, write)
}

func (s dynamoStore) absent(ctx context.Context, file string) error {
	_, err := s.Stat(ctx, file)
	if err == nil {
		return &fs.PathError{Op: "write", Path: file, Err: fs.ErrExist}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
