package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileIsFoundUnderAnyOfItsPaths(t *testing.T) {
	root := filepath.ToSlash(t.TempDir())
	for _, dir := range []string{"/a", "/b"} {
		if err := os.Mkdir(root+dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("a", root+"/link"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		needed, asked string
		same          bool
	}{
		{root + "/a/f", root + "/link/f", true},
		{root + "/a/F", root + "/a/f", true},
		{root + "/a/f", root + "/a/g", false},
		{root + "/a/f", root + "/b/f", false},
		{"/mounted/elsewhere/f", root + "/b/f", true},
		{root + "/b/f", "/mounted/elsewhere/f", true},
		{root + "/a/f", "s3://lake/t/f", true},
		{"s3a://alias/t/./f", "s3://lake/t/f", true},
		{"s3://lake/u/f", "s3://lake/t/f", false},
		{"gs://lake/u/f", "s3://lake/t/f", true},
	} {
		r := newReferences()
		r.add("clone", c.needed)
		if same := r.holder(c.asked, "") == "clone"; same != c.same {
			t.Errorf("%s and %s: same is %v", c.needed, c.asked, same)
		}
	}
}

func TestATablesOwnReferenceHidesNoOther(t *testing.T) {
	const file = "s3://lake/t/f"
	r := newReferences()
	r.add("source", file)
	r.add("source", file)
	if holder := r.holder(file, "source"); holder != "" {
		t.Errorf("got %q", holder)
	}
	r.add("clone", file)
	if holder := r.holder(file, "source"); holder != "clone" {
		t.Errorf("got %q", holder)
	}
}

// Comparing every pair of these folders would exhaust the memory.
func TestOneNameInManyPartitionsIsToldApart(t *testing.T) {
	const partitions = 50_000
	file := func(i int) string { return fmt.Sprintf("s3://lake/t/day=%d/part-00000.parquet", i) }
	r := newReferences()
	for i := 0; i < partitions; i += 2 {
		r.add("clone", file(i))
	}
	for i := range partitions {
		if needed := r.holder(file(i), "") != ""; needed != (i%2 == 0) {
			t.Fatalf("%s: needed is %v", file(i), needed)
		}
	}
}
