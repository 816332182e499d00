// Package config reads the one configuration file.
package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/desilt/desilt/internal/base/failure"
)

const (
	fileName = "desilt.yaml"
	// tablesVariable is how the Python package passes on the names that a Spark session knows.
	tablesVariable = "DESILT_TABLES"
)

// File is a configuration file. With no file, it is empty.
type File struct {
	Path   string
	text   []byte
	tables map[string]string
	// givenTables come from the environment, and before tables.
	givenTables map[string]string
}

// Load reads path or else the first of $DESILT_CONFIG, ./desilt.yaml and
// desilt/desilt.yaml in the user's configuration folder.
func Load(path string) (*File, error) {
	file := &File{Path: cmp.Or(path, os.Getenv("DESILT_CONFIG"), defaultPath())}
	if given := os.Getenv(tablesVariable); given != "" {
		if err := json.Unmarshal([]byte(given), &file.givenTables); err != nil {
			return nil, failure.Usagef("%s is not a JSON object of names and locations: %w", tablesVariable, err)
		}
	}
	if file.Path == "" {
		return file, nil
	}
	var err error
	file.text, err = os.ReadFile(file.Path)
	if err != nil {
		return nil, failure.Usagef("cannot read the configuration file: %w", err)
	}
	var sections struct {
		Tables       map[string]string
		Health, Auto yaml.Node
	}
	err = file.decode(&sections)
	file.tables = sections.Tables
	return file, err
}

func defaultPath() string {
	candidates := []string{fileName}
	if dir, err := os.UserConfigDir(); err == nil {
		candidates = append(candidates, filepath.Join(dir, "desilt", fileName))
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// Section fills the struct that into points to from one top-level key. Fields
// that the file leaves out keep their values, and an unknown key is an error.
func (f *File) Section(name string, into any) error {
	// Decoding the whole file again keeps the line numbers in messages right.
	section := reflect.ValueOf(into).Elem()
	document := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "Section", Type: section.Type(), Tag: reflect.StructTag(`yaml:"` + name + `"`)},
		{Name: "Others", Type: reflect.TypeFor[map[string]any](), Tag: `yaml:",inline"`},
	}))
	document.Elem().Field(0).Set(section)
	err := f.decode(document.Interface())
	section.Set(document.Elem().Field(0))
	return err
}

func (f *File) decode(into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(f.text))
	decoder.KnownFields(true)
	err := decoder.Decode(into)
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	message := err.Error()
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		message, _, _ = strings.Cut(mismatch.Errors[0], " in type ")
	}
	return failure.Usagef("%s: %s; see docs/commands.md for the keys", f.Path, message)
}

// Locate returns the location that the file gives to a table name, or else the
// name itself. Names ignore case, as in SQL. A location that starts with a dot
// is relative to the file.
func (f *File) Locate(name string) string {
	if given, found := f.givenTables[strings.ToLower(name)]; found {
		return given
	}
	location, found := f.tables[name]
	for known, other := range f.tables {
		if !found && strings.EqualFold(known, name) {
			location = other
			found = true
		}
	}
	switch {
	case !found:
		return name
	case strings.HasPrefix(location, "."):
		return filepath.Dir(f.Path) + "/" + location
	}
	return location
}
