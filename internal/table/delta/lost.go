package delta

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

var _ table.Overwritable = (*Table)(nil)

// mending is the commit that makes good a lost append.
type mending struct {
	base     *snapshot
	writer   string
	sequence int64
	// lost is the copy of the overwritten commit.
	lost wholeCommit
	// columns is set if the table must get back the columns that the lost commit added.
	columns *definition
	adds    []fileAction
	// strays came from another run of the writer, whose commit took the lost one's place. No marker accounts for them.
	strays []fileAction
	// rival is the sequence of that commit.
	rival int64
}

type wholeCommit struct {
	header
	adds []fileAction
}

// lastRead returns nil if no snapshot has been read.
func (t *Table) lastRead() *snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest
}

// MayBeOverwritten implements table.Overwritable.
func (t *Table) MayBeOverwritten(writer string, sequence int64) bool {
	s := t.lastRead()
	return s != nil && s.tailCommitOf(writer, sequence) != nil
}

// LostAppend implements table.Overwritable.
func (t *Table) LostAppend(ctx context.Context, writer string) (*table.LostAppend, error) {
	s := t.lastRead()
	if s == nil || s.lostSequence(writer) == 0 {
		return nil, nil
	}
	m := &mending{base: s, writer: writer, sequence: s.lostSequence(writer)}
	remedy, err := m.plan(ctx)
	if err != nil {
		return nil, err
	}
	if remedy != table.RestoreFiles {
		m.adds = nil
	}
	if remedy == table.NoRemedy {
		m.strays = nil
	}
	lost := &table.LostAppend{Sequence: m.sequence, Remedy: remedy, Mend: m.commit}
	if len(m.strays) > 0 {
		keeping := *m
		keeping.strays = nil
		lost.Rival = m.rival
		lost.MendKeepingRival = keeping.commit
	}
	return lost, nil
}

func (t *Table) readWholeCommit(ctx context.Context, path string) (c wholeCommit, err error) {
	entry, err := t.store.Stat(ctx, path)
	if err != nil {
		return c, err
	}
	err = t.readJSON(ctx, logFileOf(entry), true, func(b *block) error {
		c.merge(&b.header)
		for _, a := range b.files {
			if !a.remove {
				c.adds = append(c.adds, a)
			}
		}
		return nil
	})
	return c, err
}

func (m *mending) plan(ctx context.Context) (_ table.Remedy, err error) {
	t := m.base.table
	m.lost, err = t.readWholeCommit(ctx, t.copyPath(m.writer, m.sequence))
	if errors.Is(err, fs.ErrNotExist) {
		return table.NoRemedy, nil
	}
	if err != nil {
		return 0, err
	}
	// The first commit of a table has no readVersion, which reads as -1.
	version := lookupCount(m.lost.commitInfo, "readVersion") + 1
	if err := m.findStrays(ctx, version); err != nil {
		return 0, err
	}
	live, err := m.base.filesSince(ctx, version)
	if err != nil {
		return 0, err
	}
	if slices.ContainsFunc(m.strays, func(a fileAction) bool { return !live[t.keyOf(&a).path] }) {
		return table.NoRemedy, nil
	}
	// A compaction that came before the overwrite has carried its inputs' rows on.
	m.adds = slices.DeleteFunc(slices.Clone(m.lost.adds), func(a fileAction) bool {
		_, known := live[t.keyOf(&a).path]
		return known
	})
	broken, err := table.BrokenOutputs(ctx, t.store, []table.Rewrite{{Added: m.dataFiles()}})
	fits := m.fitColumns()
	switch {
	case len(m.adds) == 0 || fits && len(broken) == 0:
		return table.RestoreFiles, err
	case len(m.adds) == len(m.lost.adds):
		return table.WriteAgain, err
	}
	return table.NoRemedy, err
}

func (m *mending) findStrays(ctx context.Context, version int64) error {
	t := m.base.table
	rival, err := t.readWholeCommit(ctx, t.commitPath(version))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	isOtherRun := func(txn transaction) bool { return txn.AppID == m.writer && txn.Version != m.sequence }
	if at := slices.IndexFunc(rival.transactions, isOtherRun); at >= 0 {
		m.rival = rival.transactions[at].Version
		m.strays = rival.adds
	}
	return err
}

// filesSince returns the files that the table has, or has removed since a version. Those that are live with all their
// rows map to true. Checkpoints forget removed files sooner than the log does, so it reads both.
func (s *snapshot) filesSince(ctx context.Context, version int64) (map[uint64]bool, error) {
	t := s.table
	l, err := t.listLog(ctx, version)
	if err != nil {
		return nil, err
	}
	live := map[uint64]bool{}
	for later, file := range l.commits {
		if later < version || later > s.checkpoint.version {
			continue
		}
		err := t.readJSON(ctx, file, false, func(b *block) error {
			for i := range b.files {
				if b.files[i].remove {
					live[t.keyOf(&b.files[i]).path] = false
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return live, s.replay(ctx, needs{paths: true, tombstones: true}, func(a *fileAction) error {
		path := t.keyOf(a).path
		live[path] = live[path] || !a.remove && a.extras().vector == nil
		return nil
	})
}

func (m *mending) dataFiles() (files []table.NewFile) {
	t := m.base.table
	for _, a := range m.adds {
		files = append(files, table.NewFile{Path: t.pathOf(t.nameOf(a.path)), Size: a.size})
	}
	return files
}

// fitColumns reports whether the table reads the lost files as it did when they were written.
func (m *mending) fitColumns() bool {
	now := m.base.definition
	if m.lost.metadata == nil {
		return false
	}
	then, err := define(now.protocol, m.lost.metadata)
	if err != nil || then.metadata.ID != now.metadata.ID || then.mapping != now.mapping ||
		!slices.Equal(then.metadata.PartitionColumns, now.metadata.PartitionColumns) ||
		!reflect.DeepEqual(then.rules(), now.rules()) {
		return false
	}
	if holdsFields(now.fields, then.fields) {
		return true
	}
	addedColumns := lookupText(m.lost.commitInfo, "operationParameters", mergeSchemaParameter) == "true"
	if addedColumns && holdsFields(then.fields, now.fields) {
		m.columns = then
	}
	return m.columns != nil
}

// holdsFields reports whether wide has each of the fields, unchanged but for fields added within it.
func holdsFields(wide, fields []schema.Field) bool {
	for i := range fields {
		field := &fields[i]
		at := schema.Index(wide, field.Name)
		if at < 0 {
			return false
		}
		same := wide[at].StoredName() == field.StoredName() && wide[at].Required == field.Required &&
			wide[at].Describe() == field.Describe()
		if !same || !holdsFields(wide[at].Fields, field.Fields) {
			return false
		}
	}
	return true
}

func (m *mending) commit(ctx context.Context, marker table.Marker) (table.Outcome, error) {
	t := m.base.table
	version, err := t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) {
		// Other commits cannot touch files that the table lacks, but they can touch the strays.
		changed := !s.takesFilesOf(m.base.definition) || len(m.strays) > 0 && s.version != m.base.version
		if changed || s.lostSequence(m.writer) != m.sequence {
			return nil, failure.Conflictf("another writer changed %s; run the command again", t.location)
		}
		if err := s.Permit(ctx, table.Append); err != nil {
			return nil, err
		}
		d := m.draftFiles(s)
		if err := s.draftMarker(ctx, d, marker); err != nil {
			return nil, err
		}
		t.record(d, madeID(m.writer, m.sequence), m.sequence)
		// The commit that the lost one followed may be lost too.
		for _, txn := range m.lost.transactions {
			if txn.AppID == followedID(m.writer, txn.Version) && txn.Version > s.transactions[txn.AppID].Version {
				t.record(d, txn.AppID, txn.Version)
			}
		}
		return d, table.CheckOutputs(ctx, t.store, m.dataFiles())
	})
	return outcomeOf(version), err
}

func (m *mending) draftFiles(s *snapshot) *draft {
	d := &draft{adds: slices.Clone(m.adds)}
	for i := range d.adds {
		// Its row ids may have been given out again.
		d.adds[i].setExtras(rareFields{tags: d.adds[i].extras().tags})
	}
	if m.columns != nil {
		d.metadata = s.metadata.with(m.columns.columnCounter())
		d.metadata.SchemaString = m.columns.metadata.SchemaString
	}
	if len(m.strays) > 0 {
		d.removes = func(visit func(*fileAction) error) error {
			for _, stray := range m.strays {
				stray.stats = ""
				if err := visit(&stray); err != nil {
					return err
				}
			}
			return nil
		}
	}
	d.info = s.appendInfo(d)
	return d
}
