package ingest

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/store/connect"
)

// link is what a symbolic link in the source leads to.
type link struct {
	path  string
	key   ledger.Key
	prior ledger.Entry
}

// withoutAliases returns the files that are not loaded as they are now, each under one name only.
// A symbolic link stands for its target, so it loads nothing twice, wherever it points later.
func (r *run) withoutAliases(ctx context.Context, l *ledger.Ledger, files []*file) ([]*file, error) {
	pending := slices.DeleteFunc(slices.Clone(files), (*file).loaded)
	// Most sources have no links, and then their loaded files need no second look.
	if !slices.ContainsFunc(pending, func(f *file) bool { return f.Link }) {
		return pending, nil
	}
	if err := lookUpTargets(ctx, l, r.findLinks(files)); err != nil {
		return nil, err
	}
	chosen := map[ledger.Key]*file{}
	for _, f := range files {
		identity := f.key
		if f.link != nil {
			identity = f.link.key
			f.standForTarget()
		}
		if rival := chosen[identity]; rival == nil || f.betterNameThan(rival) {
			chosen[identity] = f
		}
	}
	pending = pending[:0]
	for _, f := range chosen {
		if !f.loaded() {
			pending = append(pending, f)
		}
	}
	return pending, nil
}

// standForTarget gives a link its target's place in the ledger. It keeps its own if only that says what was loaded,
// as when a loaded file has been replaced by a link to it.
func (f *file) standForTarget() {
	if !f.loaded() && (f.link.prior != ledger.Entry{} || f.prior == ledger.Entry{}) {
		f.key = f.link.key
		f.prior = f.link.prior
		f.source = ledger.UnknownSource
	}
}

// betterNameThan orders the names of one file: one that is loaded, then the file's own, then one that the ledger knows.
func (f *file) betterNameThan(other *file) bool {
	known := f.prior != ledger.Entry{}
	switch {
	case f.loaded() != other.loaded():
		return f.loaded()
	case (f.link == nil) != (other.link == nil):
		return f.link == nil
	case known != (other.prior != ledger.Entry{}):
		return known
	}
	return f.name < other.name
}

// findLinks sets the link of each file that is one, and returns those.
func (r *run) findLinks(files []*file) (links []*link) {
	for _, f := range files {
		if f.Link {
			f.link = r.readLink(f)
		}
		if f.link != nil {
			links = append(links, f.link)
		}
	}
	return links
}

// readLink returns nil for an ordinary file.
func (r *run) readLink(f *file) *link {
	text, err := os.Readlink(f.Path)
	if err != nil {
		return nil
	}
	target := connect.Resolve(f.Path)
	root := strings.TrimSuffix(f.Path, f.name)
	name := target
	// A target that moves together with the source is named relative to the source, so that it keeps its key.
	if below, inside := strings.CutPrefix(target, root); inside {
		name = r.keyPrefix(root) + below
	} else if relative, err := filepath.Rel(root, target); err == nil && !filepath.IsAbs(text) {
		name = path.Join(r.keyPrefix(root), filepath.ToSlash(relative))
	}
	return &link{path: target, key: ledger.KeyOf(name)}
}

func lookUpTargets(ctx context.Context, l *ledger.Ledger, links []*link) error {
	keys := make([]ledger.Key, len(links))
	for i, target := range links {
		keys[i] = target.key
	}
	entries, err := l.Lookup(ctx, keys)
	for i, entry := range entries {
		links[i].prior = entry
	}
	return err
}
