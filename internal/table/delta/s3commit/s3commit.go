// Package s3commit makes Delta commits safe on S3, where they exclude each
// other only if every writer takes turns in the same way.
package s3commit

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/table"
)

const (
	logFolder = "_delta_log"
	// historyDepth is how many commits are searched for other writers.
	historyDepth = 200
	choices      = "--s3-commits dynamodb:TABLE if they use S3DynamoDBLogStore, " +
		"conditional if all of them use conditional PUT, or exclusive if none writes while desilt does"
)

// Guard refuses a commit that another writer could overwrite.
type Guard func(context.Context, table.Snapshot) error

// Protect returns the store and the guard for the Delta table at location. Outside
// S3 these are s and nil. Coordination is "", "conditional", "exclusive" or "dynamodb:TABLE".
func Protect(
	ctx context.Context, s store.Store, location, coordination string, given map[string]string,
) (store.Store, Guard, error) {
	settings := object.NewSettings(given)
	coordination = cmp.Or(coordination, os.Getenv("DESILT_S3_COMMITS"), fromDeltaRS(settings))
	dynamoTable, usesDynamo := strings.CutPrefix(coordination, "dynamodb:")
	scheme, _, _ := store.ParseURL(store.Canonical(location))
	valid := usesDynamo && dynamoTable != "" || slices.Contains([]string{"", "conditional", "exclusive"}, coordination)
	switch {
	case !valid:
		return nil, nil, failure.Usagef("%q does not say how the table's writers take turns; give %s",
			coordination, choices)
	case scheme != "s3":
		return s, nil, nil
	case usesDynamo:
		coordinated, err := newDynamoStore(ctx, s, location, dynamoTable, settings)
		return coordinated, nil, err
	case coordination != "":
		return provenStore{s}, nil, nil
	}
	return provenStore{s}, historyGuard(s, location), nil
}

// fromDeltaRS reads the same statement from the variables that delta-rs knows.
func fromDeltaRS(settings object.Settings) string {
	if !strings.EqualFold(settings.Get("AWS_S3_LOCKING_PROVIDER"), "dynamodb") {
		return ""
	}
	return "dynamodb:" + cmp.Or(settings.Get("DELTA_DYNAMO_TABLE_NAME"), "delta_log")
}

// provenStore refuses a store without conditional PUT before any data file is written for a commit.
type provenStore struct{ store.Store }

func (s provenStore) Create(ctx context.Context, path string) (store.Writer, error) {
	if prover, ok := s.Store.(object.Prover); ok {
		dir, _ := store.Split(path)
		if err := prover.ProveConditions(ctx, dir); err != nil {
			return nil, err
		}
	}
	return s.Store.Create(ctx, path)
}

// conditionalWriters matches the engines that can only commit with conditional PUT. Before 1.7 of
// its Python package and 1.0 of its Rust crate, delta-rs may have been told to use DynamoDB instead.
var conditionalWriters = lazyregexp.New(`^Desilt|^delta-rs[:.]([1-9]|py-(1\.([7-9]|\d\d)|[2-9]|[1-9]\d))`)

// refuseDynamoHistory refuses a table in whose log S3DynamoDBLogStore has left temporary files.
func refuseDynamoHistory(ctx context.Context, s store.Store, location string) error {
	staged, err := store.Find(ctx, s, store.Join(location, logFolder, tempFolder), store.ListOptions{}, nil)
	if err != nil || staged == "" {
		return err
	}
	return failure.Refusef("%s has been written through S3DynamoDBLogStore; say how its writers take turns now: %s",
		location, choices)
}

func historyGuard(s store.Store, location string) Guard {
	var passed atomic.Bool
	return func(ctx context.Context, snapshot table.Snapshot) error {
		// Once a long run has seen the history, only new commits matter.
		depth := historyDepth
		if passed.Load() {
			depth /= 10
		} else if err := refuseDynamoHistory(ctx, s, location); err != nil {
			return err
		}
		history, err := snapshot.History(ctx, depth)
		if err != nil {
			return err
		}
		for _, commit := range history {
			if !conditionalWriters.MatchString(commit.Engine) {
				return failure.Refusef(
					"version %s of %s was written by %s, which is not known to use conditional PUT "+
						"and could overwrite our commit; "+
						"say how the table's writers take turns: %s",
					commit.Version,
					location,
					cmp.Or(commit.Engine, "an unnamed engine"),
					choices,
				)
			}
		}
		passed.Store(len(history) > 0)
		if len(history) == 0 {
			return failure.Refusef("%s has no history that shows its writers; say how they take turns: %s", location, choices)
		}
		return nil
	}
}
