package lake

import (
	"os"
	"testing"
)

func TestANameIsAFolderOrATableInTheDefaultCatalog(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PYICEBERG_HOME", "")
	t.Setenv("PYICEBERG_CATALOG__DEFAULT__URI", "thrift://127.0.0.1")
	t.Setenv("PYICEBERG_CATALOG__PROD__URI", "thrift://127.0.0.1")
	if err := os.Mkdir("sales.parquet", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"silver.sales":      "default.silver.sales",
		"default.sales":     "default.default.sales",
		"prod.silver.`a.b`": "prod.silver.`a.b`",
		"sales.parquet.":    "default.sales.parquet",
		"sales.parquet":     "a folder",
		"./silver.sales":    "a folder",
		"other.silver.t":    "a folder",
		"sales":             "a folder",
	} {
		ref, err := parseName(name)
		got := "a folder"
		if ref != nil {
			got = ref.asTable().String()
		}
		if err != nil || got != want {
			t.Errorf("%s is %s, with %v", name, got, err)
		}
	}
}
