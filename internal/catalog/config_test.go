package catalog

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestTheEnvironmentOverridesTheFile(t *testing.T) {
	home := t.TempDir()
	text := "catalog:\n  My_Cat:\n    uri: http://a\n    s3.region: x\n    glue.id: 0123\n" +
		"    auth: {type: basic}\n  other:\n    token: t\n"
	if err := os.WriteFile(filepath.Join(home, configFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PYICEBERG_HOME", home)
	t.Setenv("PYICEBERG_CATALOG__MY_CAT__URI", "http://b?c=d")
	t.Setenv("PYICEBERG_CATALOG__MY_CAT__S3__ACCESS_KEY_ID", "k")
	configured, err := LoadConfigured()
	if err != nil {
		t.Fatal(err)
	}
	got := configured.Find("my_cat")
	want := Config{
		"uri":              "http://b?c=d",
		"s3.region":        "x",
		"glue.id":          "0123",
		"auth.type":        "basic",
		"s3.access-key-id": "k",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := configured.Find("my"); got != nil {
		t.Errorf("got %v", got)
	}
}
