package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// Options says how tables are reached.
type Options struct {
	Connect catalog.Connect
	// FolderCommits permits commits to a table that has no catalog.
	FolderCommits bool
}

// Detect reports whether location is the folder of an Iceberg table, or one of its metadata files.
func Detect(ctx context.Context, s store.Store, location string) (bool, error) {
	isMetadata := func(path string) bool {
		_, is := catalog.FileVersion(path)
		return is
	}
	if isMetadata(location) {
		return true, nil
	}
	found, err := store.Find(ctx, s, store.Join(location, "metadata"), store.ListOptions{NamesOnly: true}, isMetadata)
	return found != "", err
}

// OpenFolder opens what Detect found.
func OpenFolder(ctx context.Context, location string, options Options) (*Table, error) {
	s, err := options.Connect(ctx, location, nil)
	if err != nil {
		return nil, err
	}
	return newTable(location, &catalog.Folder{Store: s, Location: location, Commits: options.FolderCommits}).load(ctx)
}

// HasCatalog reports whether name starts with that of a configured catalog.
func HasCatalog(name string) (bool, error) {
	parts := splitName(name)
	if parts == nil {
		return false, nil
	}
	config, err := catalog.FindConfig(parts[0])
	return config != nil, err
}

// Open opens catalog.namespace.table, or returns fs.ErrNotExist.
func Open(ctx context.Context, name string, options Options) (*Table, error) {
	t, err := locate(ctx, name, options)
	if err != nil {
		return nil, err
	}
	return t.load(ctx)
}

// OpenOrCreate is like Open, but a missing table is created by its first append.
func OpenOrCreate(ctx context.Context, name string, options Options) (*Table, error) {
	t, err := locate(ctx, name, options)
	if err != nil {
		return nil, err
	}
	if _, err := t.refresh(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return t, nil
}

// List visits the names of the tables in a catalog or a namespace, or the name of one table.
func List(ctx context.Context, root string, options Options, visit func(name string) error) error {
	c, parts, err := openCatalog(ctx, root)
	if err != nil {
		return err
	}
	// A table is tried first, because its owner may not be allowed to list.
	if len(parts) >= 3 {
		if _, err := c.Table(identifier(parts), options.Connect).Load(ctx, nil); !errors.Is(err, fs.ErrNotExist) {
			return visit(root)
		}
	}
	return c.List(ctx, parts[1:], func(id catalog.Identifier) error {
		return visit(joinName(append(append(parts[:1:1], id.Namespace...), id.Name)))
	})
}

func locate(ctx context.Context, name string, options Options) (*Table, error) {
	c, parts, err := openCatalog(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(parts) < 3 {
		return nil, failure.Usagef("%s is not a table; name one as catalog.namespace.table", name)
	}
	return newTable(name, c.Table(identifier(parts), options.Connect)), nil
}

func openCatalog(ctx context.Context, name string) (catalog.Catalog, []string, error) {
	parts := splitName(name)
	if parts == nil {
		return nil, nil, failure.Usagef("%s is not a name of the form catalog.namespace.table", name)
	}
	config, err := catalog.FindConfig(parts[0])
	if err != nil {
		return nil, nil, err
	}
	c, err := catalog.Open(ctx, parts[0], config)
	return c, parts, err
}

func identifier(parts []string) catalog.Identifier {
	return catalog.Identifier{Namespace: parts[1 : len(parts)-1], Name: parts[len(parts)-1]}
}

const specialInNames = "./\\`"

// splitName cuts at the dots outside backticks. It returns nil for a path, or for an empty part.
func splitName(name string) []string {
	parts, quoted := []string{""}, false
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quoted && strings.HasPrefix(name[i:], "``"):
			parts[len(parts)-1] += "`"
			i++
		case c == '`':
			quoted = !quoted
		case quoted || !strings.ContainsRune(specialInNames, rune(c)):
			parts[len(parts)-1] += name[i : i+1]
		case c == '.' && parts[len(parts)-1] != "":
			parts = append(parts, "")
		default:
			return nil
		}
	}
	if quoted || parts[len(parts)-1] == "" {
		return nil
	}
	return parts
}

func joinName(parts []string) string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		spelled[i] = part
		if strings.ContainsAny(part, specialInNames) {
			spelled[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
		}
	}
	return strings.Join(spelled, ".")
}
