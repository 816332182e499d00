package ownership

import (
	"strings"
	"testing"
)

const someUUID = "898e5a5b-b629-43e0-8b1c-fd66e2c8f306"

func TestLayoutsAreRecognisedAtAnyDepth(t *testing.T) {
	for file, want := range map[string]*Layout{
		"_delta_log/0.json":                           Delta,
		"metadata/v3.gz.metadata.json":                Iceberg,
		"00002-" + someUUID + ".metadata.json":        Iceberg,
		".hoodie/hoodie.properties":                   Hudi,
		".hoodie_partition_metadata":                  Hudi,
		"schema/schema-0":                             Paimon,
		"snapshot/snapshot-12":                        Paimon,
		"bucket-0/data-" + someUUID + "-0.parquet":    Paimon,
		"ducklake-" + someUUID + "-delete.parquet":    DuckLake,
		"_versions/1.manifest":                        Lance,
		"delete_delta_0000002_0000002_0000/bucket_00": HiveACID,
		"_spark_metadata/0":                           StreamingSink,
		"_symlink_format_manifest/d=1/manifest":       SymlinkManifest,
		"offsets/0":                                   StreamCheckpoint,
		"chk-7/_metadata":                             StreamCheckpoint,
	} {
		for _, dir := range []string{"/", "/lake", "s3://bucket", "s3://bucket/lake/"} {
			for _, between := range []string{"", "/a/d=1"} {
				root := strings.TrimSuffix(dir, "/") + between
				sign, found := Recognise(dir, root+"/"+file)
				if !found || sign.Layout != want || sign.Root != root {
					t.Errorf("%s in %s: got %+v, want %s", file, root, sign, want.Name)
				}
			}
		}
	}
}

func TestOrdinaryNamesShowNoLayout(t *testing.T) {
	for _, file := range []string{
		"metadata/notes.json", "report.csv.metadata.json", "schema/events.avsc", "snapshot/2024/a.parquet",
		"bucket-3/data-1.parquet", "offsets/2024/a.parquet", "delta_2024_01/a.parquet", "base_2024/a.parquet",
		"ducklake-notes.parquet", "_versions/notes.txt", "d=1/part-00000-" + someUUID + ".parquet",
	} {
		if sign, found := Recognise("/lake", "/lake/"+file); found {
			t.Errorf("%s was taken for %s", file, sign.Layout.Name)
		}
	}
}
