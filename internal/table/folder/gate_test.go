package folder

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

func TestFoldersThatAreMoreThanTheirFilesAreRefused(t *testing.T) {
	for _, c := range []struct {
		sign, words string
		copyIsSafe  bool
	}{
		{"_spark_metadata/0", "streaming log", false},
		{"_spark_metadata/", "streaming log", false},
		{"../_spark_metadata/0", "streaming log", false},
		{"d=1/_spark_metadata/0", "streaming log", false},
		{"../_delta_log/0.json", "Delta", false},
		{"d=9/_delta_log/0.json", "Delta", false},
		{"../metadata/v1.metadata.json", "Iceberg", false},
		{"sub/metadata/00001-a.gz.metadata.json", "Iceberg", false},
		{".hoodie/hoodie.properties", "Hudi", false},
		{"d=1/delta_0000001_0000001_0000/bucket_00000", "ACID", false},
		{"d=1/base_0000005/bucket_00000", "ACID", false},
		{"d=1/part-00000-5f1e_00003.c000.snappy.parquet", "bucketed", false},
		{"d=1/20240101_000000_00001_abcde_bucket-00003", "bucketed", false},
		{"d=1/_committed_123", "Databricks", false},
		{"d=1/000003_0", "metastore", true},
		{"d=1/000003_0_copy_1", "metastore", true},
		{"_temporary/", "still be writing", true},
		{".spark-staging-1/x", "still be writing", true},
		{"_metadata", "stale", true},
		{"_symlink_format_manifest/manifest", "stale", true},
		{"../_symlink_format_manifest/d=1/manifest", "stale", true},
		{"../schema/schema-0", "Paimon", false},
		{"../_versions/1.manifest", "Lance", false},
	} {
		root := sample(t)
		write(t, root, c.sign)
		want, _ := rows(t, root)
		wantRefusal(t, compact(t.Context(), disk, root, inPlace), c.words)
		if err := compact(t.Context(), disk, root, Options{Out: t.TempDir()}); c.copyIsSafe {
			must(t, err)
		} else {
			wantRefusal(t, err, c.words)
		}
		wantRows(t, root, want, c.sign)
	}
}

func TestOrdinaryNamesAreNotRefused(t *testing.T) {
	root := sample(t)
	write(t, root, "_SUCCESS", "_common_metadata", "README.md", "d=1/data_0.parquet", "d=1/export_20240101.parquet",
		"d=1/part-00000-5f1e.c000.snappy.parquet", "d=1/202401_1.parquet", "metadata/notes.txt", "_d=4/x.parquet",
		"_backup/_delta_log/0.json", "_checkpoint/offsets/0")
	want, _ := rows(t, root)
	must(t, compact(t.Context(), disk, root, inPlace))
	wantRows(t, root, want, "afterwards")
}

func TestTheDestinationMustBeSaidAndBeFree(t *testing.T) {
	root := sample(t)
	wantRefusal(t, compact(t.Context(), disk, root, Options{}), "atomically")
	wantRefusal(t, compact(t.Context(), disk, root, Options{Out: sample(t)}), "already holds")
	for _, out := range []string{root, root + "/copy", strings.TrimSuffix(root, "/t")} {
		if err := compact(t.Context(), disk, root, Options{Out: out}); !errors.Is(err, failure.ErrUsage) {
			t.Errorf("--out %s gave %v", out, err)
		}
	}
}

func TestPartitionValuesAreTypedAndUnescaped(t *testing.T) {
	for dirs, want := range map[string]string{
		"k=1 k=-20 k=__HIVE_DEFAULT_PARTITION__": "int64 [1 -20 <nil>]",
		"k=07 k=12":                              "int64 [7 12]",
		"k=1 k=2.5":                              "float64 [1 2.5]",
		"k=12e45 k=1":                            "string [12e45 1]",
		"k=123456789012345678901":                "string [123456789012345678901]",
		"k=true":                                 "boolean [true]",
		"k=1970-01-03 k=":                        "date [2 <nil>]",
		"k=1970-13-03":                           "string [1970-13-03]",
		"k=1970-01-01%2000%3A00%3A01":            "timestamp(us, local) [1000000]",
		"k=a%20b k=a+b k=100% k=a%2Fb=c":         "string [a b a+b 100% a/b=c]",
		"2024/k=1 .":                             "int64 [1 <nil>]",
	} {
		var partitions []*table.Partition
		for dir := range strings.FieldsSeq(dirs) {
			partitions = append(partitions, &table.Partition{Key: dir})
		}
		columns := typePartitions(partitions, strings.Fields(dirs))
		var values []any
		for _, partition := range partitions {
			values = append(values, partition.Values...)
		}
		if got := fmt.Sprint(columns[0].Describe(), " ", values); got != want {
			t.Errorf("%s: got %s, want %s", dirs, got, want)
		}
	}
}

func TestHivesNamesAreOrdinaryOnlyIfTheCatalogKnowsOfBuckets(t *testing.T) {
	root := sample(t)
	write(t, root, "d=7/000003_0")
	want, _ := rows(t, root)
	options := inPlace
	options.Registered = &Registered{Name: "db.t"}
	wantRefusal(t, compact(t.Context(), disk, root, options), "metastore")
	options.Registered.KnowsBuckets = true
	must(t, compact(t.Context(), disk, root, options))
	_, err := Open(disk, root, Options{Registered: options.Registered}).Undo(t.Context(), table.UndoRequest{})
	must(t, err)
	wantRows(t, root, want, "after the undo")
}
