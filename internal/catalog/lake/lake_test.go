package lake

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const emptyDelta = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"1","format":{"provider":"parquet"},` +
	`"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"a\",\"type\":\"long\",\"nullable\":true}]}",` +
	`"partitionColumns":[],"configuration":{}}}
`

const firstCommit = "/_delta_log/00000000000000000000.json"

func build(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		if err := errors.Join(
			os.MkdirAll(path.Dir(root+"/"+name), 0o777), os.WriteFile(root+"/"+name, []byte(content), 0o666),
		); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestDiscoverFindsEachTableOnceDespiteBrokenOnes(t *testing.T) {
	const parquet, orc = "PAR1 and some more", "ORC and some more"
	root := build(t, map[string]string{
		"stray.parquet": parquet, "docs/README": "nothing to see here",
		"db/delta" + firstCommit: emptyDelta, "db/delta/d=1/a.parquet": parquet,
		"db/broken" + firstCommit:      "{",
		"env=prod/inner" + firstCommit: emptyDelta, "env=prod/inner/a.parquet": parquet,
		"db/hive/d=1/000000_0": orc, "db/hive/d=2/000000_0": orc,
		"db/firehose/2024/01/a.parquet": parquet, "db/firehose/2024/02/a.parquet": parquet,
		"db/_hidden/a.parquet": parquet,
	})
	if err := os.Symlink(root, root+"/db/circle"); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	got := map[string]string{}
	roots := []string{root, root + "/db/delta", root + "/docs", root + "/missing"}
	err := Discover(t.Context(), roots, Options{}, func(name string, found table.Table, err error) error {
		var snapshot table.Snapshot
		if err == nil {
			snapshot, err = found.Snapshot(t.Context())
		}
		mu.Lock()
		defer mu.Unlock()
		name = strings.TrimPrefix(name, root)
		if err != nil {
			got[name] += "error"
			return nil
		}
		got[name] += snapshot.Info().Format
		return snapshot.Files(t.Context(), table.Scan{}, func(*table.File) error { got[name] += "."; return nil })
	})
	want := map[string]string{
		"": "parquet.", "/db/delta": "delta", "/env=prod/inner": "delta", "/db/hive": "orc..",
		"/db/firehose": "parquet..",
		"/db/broken":   "error", "/docs": "error", "/missing": "error",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Fatal(err, diff)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	root := build(t, map[string]string{"delta" + firstCommit: emptyDelta, "plain/a.parquet": ""})
	for _, c := range []struct {
		name    string
		options Options
		want    error
	}{
		{root + "/missing", Options{}, fs.ErrNotExist},
		{root + "/plain/a.parquet", Options{}, failure.ErrUsage},
		{root + "/delta", Options{InPlace: true}, failure.ErrUsage},
		{root + "/delta", Options{Coordination: "hope"}, failure.ErrUsage},
		{root + "/plain", Options{InPlace: true, Out: "x"}, failure.ErrUsage},
		{"ftp://node/t", Options{}, failure.ErrUsage},
		{"s3://key:hunter2@bucket/t", Options{}, failure.ErrUsage},
		{"abfss://c@a.dfs.core.windows.net/t?sig=hunter2", Options{}, failure.ErrUsage},
	} {
		if _, err := Open(t.Context(), c.name, c.options); !errors.Is(err, c.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
}

func TestALinkIntoADeltaTableIsNoPlainFolder(t *testing.T) {
	root := build(t, map[string]string{"delta" + firstCommit: emptyDelta, "delta/d=1/a.parquet": ""})
	if err := os.Symlink(root+"/delta/d=1", root+"/link"); err != nil {
		t.Fatal(err)
	}
	opened, err := Open(t.Context(), root+"/link", Options{InPlace: true})
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := opened.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := snapshot.Permit(t.Context(), table.Compact); !errors.Is(err, failure.ErrRefused) {
		t.Fatalf("got %v", err)
	}
}

func TestATableIsCreatedOnlyWhereNoFilesWouldBeDisowned(t *testing.T) {
	root := build(t, map[string]string{
		"plain/d=1/a.parquet": "", "hudi/.hoodie/hoodie.properties": "",
		"lost/_delta_log/.0.json.tmp": "", "lost/a.parquet": "",
		"crashed/d=1/ingest-part-1.parquet": "", "crashed/_desilt/x": "", "crashed/_delta_log/.0.json.tmp": "",
	})
	request := table.AppendRequest{Schema: []schema.Field{{Name: "a", Type: schema.Type{Kind: schema.String}}}}
	refused := failure.ErrRefused
	wanted := map[string]error{"plain": refused, "hudi": refused, "lost": refused, "crashed": nil, "new": nil}
	for name, want := range wanted {
		opened, err := OpenOrCreate(t.Context(), root+"/"+name, Options{})
		if err == nil {
			_, err = opened.BeginAppend(t.Context(), request)
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}
