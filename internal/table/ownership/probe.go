package ownership

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

// Around returns the signs of the tables that dir is, or lies in, nearest first.
// It passes over the folders that the credentials may not list, so that a role
// that is confined to one prefix can work within it.
func Around(ctx context.Context, s store.Store, dir string) ([]Sign, error) {
	dirs := []string{dir}
	for parent, name := store.Split(dir); name != ""; parent, name = store.Split(parent) {
		dirs = append(dirs, parent)
	}
	signs, err := probe(ctx, s, dirs, func(l *Layout) bool { return l != StreamCheckpoint })
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if named, found := Recognise(dirs[len(dirs)-1], dir); found {
		signs = append(signs, named)
	}
	return signs, nil
}

// probe looks in each of dirs for the wanted layouts' fixed folders. That costs
// one small listing for each, all at once, however many files the folders hold.
// It returns a denied listing as fs.ErrPermission, together with what the others found.
func probe(ctx context.Context, s store.Store, dirs []string, wanted func(*Layout) bool) ([]Sign, error) {
	type search struct {
		dir    string
		marker *marker
	}
	var searches []search
	for _, dir := range dirs {
		for i := range markers {
			if markers[i].folder != "" && wanted(markers[i].layout) {
				searches = append(searches, search{dir, &markers[i]})
			}
		}
	}
	signs := make([]Sign, len(searches))
	denials := make([]error, len(searches))
	err := parallel.ForEach(ctx, len(searches), s.Concurrency(), func(ctx context.Context, i int) error {
		search := searches[i]
		path, err := search.marker.find(ctx, s, search.dir)
		if errors.Is(err, fs.ErrPermission) {
			denials[i] = err
			return nil
		}
		signs[i] = Sign{Layout: search.marker.layout, Root: search.dir, Path: path}
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(signs, func(sign Sign) bool { return sign.Path == "" }), errors.Join(denials...)
}

// find returns the path that shows the marker in dir, or "".
func (m *marker) find(ctx context.Context, s store.Store, dir string) (string, error) {
	folder := store.Join(dir, m.folder)
	found, err := store.Find(ctx, s, folder, store.ListOptions{NamesOnly: true}, func(path string) bool {
		_, name := store.Split(path)
		return m.matches(m.folder, name)
	})
	if found != "" && m.file == nil {
		return folder, err
	}
	// A sink governs its folder before its first batch. A bucket has no empty folders.
	scheme, _, _ := store.ParseURL(dir)
	if err == nil && m.layout == StreamingSink && (scheme == "" || scheme == "hdfs") {
		if entry, err := s.Stat(ctx, folder); err == nil && entry.Dir {
			return folder, nil
		}
	}
	return found, err
}
