package lake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/session"
)

// defaultName is both Hive's first schema and the name that PyIceberg gives a catalog.
const defaultName = "default"

// reference is a name in a configured catalog: that of a table, a namespace or the whole catalog.
type reference struct {
	catalogName string
	config      catalog.Config
	// path is the rest of the name.
	path []string
}

// parseName returns nil for a location. A final dot says that the name is in a catalog.
func parseName(name string) (*reference, error) {
	bare, mustBeName := strings.CutSuffix(name, ".")
	parts := catalog.SplitName(bare)
	if parts == nil || strings.ContainsAny(name, `/\`) {
		return nil, nil
	}
	configured, err := catalog.LoadConfigured()
	if err != nil {
		return nil, err
	}
	_, statErr := os.Stat(name)
	onDisk := statErr == nil && !mustBeName
	config := configured.Find(parts[0])
	switch {
	case config != nil && onDisk:
		return nil, failure.Usagef("%s is both a folder and a name in a catalog; "+
			"write ./%[1]s for the folder, or %[1]s. for the catalog", name)
	case config != nil:
		return &reference{parts[0], config, parts[1:]}, nil
	case len(parts) != 2 || onDisk:
		return nil, nil
	}
	chosen, err := configured.Default()
	if err != nil {
		return nil, failure.Usagef("%s: %w; for a folder, write ./%[1]s", name, err)
	}
	if chosen == "" {
		return nil, nil
	}
	return &reference{chosen, configured.Find(chosen), parts}, nil
}

// InSession reports whether only a Spark session, and so only this machine, knows a name.
func InSession(name string) bool {
	ref, _ := parseName(name) // A name that cannot be read is in no session.
	return ref != nil && session.Answers(ref.config)
}

// String returns the full name, which starts with the catalog.
func (r *reference) String() string {
	return catalog.JoinName(append([]string{r.catalogName}, r.path...))
}

func (r *reference) at(path ...string) *reference { return &reference{r.catalogName, r.config, path} }

func (r *reference) identifier() catalog.Identifier {
	last := len(r.path) - 1
	return catalog.Identifier{Namespace: r.path[:last], Name: r.path[last]}
}

func (r *reference) catalog(ctx context.Context) (catalog.Catalog, error) {
	return openCatalog(ctx, r.catalogName, r.config)
}

// asTable returns the table that the name could stand for, or nil.
func (r *reference) asTable() *reference {
	switch {
	case len(r.path) >= 2:
		return r
	case len(r.path) == 1 && strings.EqualFold(r.catalogName, defaultName):
		return r.at(defaultName, r.path[0])
	}
	return nil
}

// listCatalog visits the one table that root names, or else all that is in that namespace or catalog.
func (o Options) listCatalog(ctx context.Context, root *reference, visit func(*reference, catalog.Listed) error) error {
	c, err := root.catalog(ctx)
	if err != nil {
		return err
	}
	// A table is tried first, because its owner may not be allowed to list.
	if one := root.asTable(); one != nil {
		err := o.lookFor(ctx, one)
		// Being forbidden to see default.default.x says nothing about the namespace default.x.
		if err == nil || one == root && !errors.Is(err, fs.ErrNotExist) {
			return visit(one, catalog.Listed{})
		}
	}
	return c.List(ctx, root.path, func(listed catalog.Listed) error {
		path := slices.Clone(listed.Namespace)
		if listed.Name != "" {
			path = append(path, listed.Name)
		}
		return visit(root.at(path...), listed)
	})
}

// lookFor returns fs.ErrNotExist if the catalog has no such table.
func (o Options) lookFor(ctx context.Context, ref *reference) error {
	n, err := describe(ctx, ref)
	if _, skipped := errors.AsType[*Skipped](err); skipped {
		return nil
	}
	if err != nil || !n.hasEntry() {
		return err
	}
	handle, err := o.handle(n.home, n.reference)
	if err != nil {
		return err
	}
	_, err = handle.Load(ctx, nil)
	return err
}
