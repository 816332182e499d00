package store

import "testing"

func TestCanonicalJoinsSpellingsOfOneObject(t *testing.T) {
	for path, want := range map[string]string{
		"s3a://b/t/a b%3A":                     "s3://b/t/a b%3A",
		"S3://b/t/":                            "s3://b/t",
		"s3://b":                               "s3://b",
		"s3://b/t//a":                          "s3://b/t//a",
		"file:/t/a":                            "/t/a",
		"file:///t/./a":                        "/t/a",
		"file://localhost/t//a":                "/t/a",
		"file:///C:/t":                         "C:/t",
		"/t/url=s3://b":                        "/t/url=s3:/b",
		"wasbs://c@me.blob.core.windows.net/t": "abfss://c@me.dfs.core.windows.net/t",
		"abfs://c@me.dfs.core.windows.net/.blob.": "abfss://c@me.dfs.core.windows.net/.blob.",
	} {
		if got := Canonical(path); got != want {
			t.Errorf("Canonical(%q) = %q, want %q", path, got, want)
		}
	}
}

func TestSplitStopsAtTheRoot(t *testing.T) {
	for path, want := range map[string][2]string{
		"/a/b": {"/a", "b"}, "/a": {"/", "a"}, "/": {"/", ""}, "s3://b/a": {"s3://b", "a"}, "s3://b": {"s3://b", ""},
	} {
		if dir, name := Split(path); [2]string{dir, name} != want {
			t.Errorf("Split(%q) = %q, %q, want %q", path, dir, name, want)
		}
	}
}
