package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
)

func load(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "desilt.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestNamesAndSections(t *testing.T) {
	file, err := load(t, "\ufefftables:\r\n  sales: s3://lake/sales\r\n  near: ./near\r\nhealth:\r\n  small: 8MB\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"SALES": "s3://lake/sales", "other": "other", "near": filepath.Dir(file.Path) + "/./near",
	} {
		if got := file.Locate(name); got != want {
			t.Errorf("Locate(%q) = %q", name, got)
		}
	}
	section := struct{ Small, Large units.Size }{Large: 7}
	if err := file.Section("health", &section); err != nil || section.Small != 8*units.MB || section.Large != 7 {
		t.Errorf("got %v, %v", section, err)
	}
}

func TestMisspelledKeysNameTheirLine(t *testing.T) {
	_, topLevel := load(t, "tables: {}\nhelth: {}\n")
	file, _ := load(t, "health:\n  smal: 1\n")
	for _, err := range []error{topLevel, file.Section("health", &struct{ Small int }{})} {
		if !errors.Is(err, failure.ErrUsage) || !strings.Contains(err.Error(), "desilt.yaml: line 2") {
			t.Errorf("got %v", err)
		}
	}
}
