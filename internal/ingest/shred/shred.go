package shred

import (
	"cmp"
	"math"
	"strings"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

// maxAliases bounds the spellings of names that one struct remembers.
const maxAliases = 1 << 14

// Shredder appends records to Rows. It is for one goroutine.
type Shredder struct {
	Rows
	Parser scalar.Parser
	// Survey describes the whole of the file being read. It is called at most once a file, for an ambiguous value.
	Survey func() (*Survey, error)

	target *Target
	root   *node
	visits uint64
	// sizeLimit is the size past which the row being added is too large.
	sizeLimit  int64
	valueLimit int64
	// labels stand in for columns that the file's records lack.
	labels  []record.Token
	survey  *Survey
	advised []*node
	value   []byte
	// embedded parses JSON in a cell, and the parts of a record that AddJSON leaves to it.
	embedded record.JSONParser
	// columns are the fields of a grid's columns, absent the other fields, and cell the one being added.
	columns, absent []*node
	cell            [1]record.Token
}

// New returns an empty Shredder.
func New(target *Target, options scalar.Options) *Shredder {
	s := &Shredder{
		Rows:   newRows(target.Fields),
		Parser: scalar.Parser{Options: options},
		target: target,
		value:  make([]byte, 0, 64),
	}
	s.valueLimit = cmp.Or(target.Budget.ValueLimit(), math.MaxInt64)
	leaves := s.leaves
	root := &schema.Field{Required: true, Type: schema.Type{Kind: schema.Struct, Fields: target.Fields}}
	s.root = newTree(target, root, nil, parquet.Levels{}, &leaves)
	return s
}

// StartFile forgets the conventions of the last file. Labels are the values in the new one's folder names.
func (s *Shredder) StartFile(labels []record.Token) {
	for _, n := range s.advised {
		n.evidence = 0
	}
	s.labels = labels
	s.survey = nil
	s.advised = s.advised[:0]
}

// Add appends a record. If that fails, nothing of the record stays, and a *record.Fault says why.
func (s *Shredder) Add(tokens []record.Token) error {
	s.beginRows(1)
	if err := s.putStruct(s.root, tokens, 0, 0); err != nil {
		s.Truncate(s.Count)
		return err
	}
	s.Count++
	return nil
}

// beginRows counts the levels of some rows, and allows them together the size of one record.
func (s *Shredder) beginRows(rows int) {
	s.size += int64(rows * len(s.leaves))
	s.sizeLimit = s.size + cmp.Or(s.target.Budget.RecordLimit(), math.MaxInt64/2)
}

func (n *node) faultf(scope record.Scope, format string, args ...any) error {
	fault := record.Faultf(scope, format, args...)
	fault.Cause = "column " + strings.Join(n.path, ".") + ": " + fault.Cause
	return fault
}

// put adds tokens[i] to a field, whose first entry in each leaf has the level rep.
func (s *Shredder) put(n *node, tokens []record.Token, i int, rep uint8) error {
	token := &tokens[i]
	switch {
	case token.Kind == record.Null:
		return n.putNull(rep)
	case n.shape == primitive:
		return s.putPrimitive(n, token, rep)
	case n.shape == structure && token.Kind == record.Object:
		return s.putStruct(n, tokens, i, rep)
	case n.shape == list && token.Kind == record.Array:
		return s.putList(n, tokens, i, rep)
	case n.shape == list && token.Kind == record.LongArray:
		return s.putLongList(n, token, rep)
	case n.shape == mapping && (token.Kind == record.Object || token.Kind == record.Map):
		return s.putMap(n, tokens, i, rep)
	case token.Kind == record.Cell:
		embedded, err := s.embedded.Parse(token.Text)
		if err != nil {
			return n.faultf(record.OneRecord, "a cell holds a %s as JSON: %v", n.typ.Kind, err)
		}
		return s.put(n, embedded, 0, rep)
	case n.shape == variant && (token.Type == nil || token.Kind == record.Variant):
		return s.putVariant(n, tokens, i, rep)
	}
	return n.mismatch(token)
}

func (n *node) mismatch(token *record.Token) error {
	found := record.Quote(token.Text)
	if token.Type != nil {
		found = "the file's " + token.Type.Describe()
	}
	return n.faultf(record.OneRecord, "%s is not a value of type %s", found, n.typ.Describe())
}

func (n *node) putNull(rep uint8) error {
	if n.required {
		return n.faultf(record.OneRecord, "it is NOT NULL, but the record has no value for it")
	}
	n.putLevels(rep, n.def-1)
	return nil
}

func (n *node) putLevels(rep, def uint8) {
	for i := range n.leaves {
		n.leaves[i].addLevels(rep, def)
	}
}

func (n *node) putOmitted(rep uint8) error {
	if n.rule.Default != nil {
		n.leaves[0].addValue(rep, n.rule.Default)
		return nil
	}
	if n.rule.Expression != "" {
		return n.faultf(record.OneRecord, "the record omits it, and desilt cannot evaluate its default %s",
			n.rule.Expression)
	}
	return n.putNull(rep)
}

func (s *Shredder) putStruct(n *node, tokens []record.Token, i int, rep uint8) (err error) {
	s.visits++
	visit := s.visits
	filled := 0
	// Records mostly list their fields in one order, so the next is known before its name is read.
	expected := &n.first
	for member := i + 1; member < int(tokens[i].End); member = int(tokens[member].End) {
		child := expected.field
		if child == nil || child.name != string(tokens[member].Key) {
			child, err = s.member(n, &tokens[member])
			if err != nil {
				return err
			}
			expected.field = child
			expected.lead = expected.lead[:0]
		}
		expected = &child.next
		if child.dropped {
			continue
		}
		if child.visit == visit {
			return child.faultf(record.OneRecord, "the record gives it twice; "+
				"if the keys differ in case, --merge-schema adds a column for the second")
		}
		child.visit = visit
		filled++
		if err := s.put(child, tokens, member, rep); err != nil {
			return err
		}
	}
	return s.endStruct(n, visit, filled, rep)
}

// endStruct completes the object with this number, which has filled so many fields.
func (s *Shredder) endStruct(n *node, visit uint64, filled int, rep uint8) error {
	if n == s.root && len(s.labels) > 0 {
		if err := s.putLabels(visit); err != nil {
			return err
		}
	}
	if filled == len(n.children) {
		return nil
	}
	return putAllOmitted(n.children, visit, rep)
}

// putAllOmitted fills the fields to which the object with this number gave no value.
func putAllOmitted(fields []*node, visit uint64, rep uint8) error {
	for _, child := range fields {
		if child.visit != visit {
			if err := child.putOmitted(rep); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Shredder) putLabels(visit uint64) error {
	for i := range s.labels {
		child, err := s.member(s.root, &s.labels[i])
		if err == nil && child.visit != visit && !child.dropped {
			child.visit = visit
			err = s.put(child, s.labels, i, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// member finds the field that a token names.
func (s *Shredder) member(n *node, token *record.Token) (*node, error) {
	if child := n.byName[string(token.Key)]; child != nil {
		return child, nil
	}
	name := string(token.Key)
	child := &node{name: name, path: below(n.path, name), dropped: true}
	if i := Match(n.typ.Fields, name, token.Loose); i >= 0 {
		child = n.children[i]
	} else if !isListed(s.target.Drop, child.path) {
		return nil, record.Faultf(record.Undecided,
			"the table has no column %s; add it with --merge-schema, or leave it out with --drop",
			record.Quote([]byte(strings.Join(child.path, "."))))
	}
	if len(n.byName) < maxAliases {
		n.byName[name] = child
	}
	return child, nil
}

func (s *Shredder) putList(n *node, tokens []record.Token, i int, rep uint8) error {
	end := int(tokens[i].End)
	if i+1 == end {
		n.putLevels(rep, n.def)
	}
	for member := i + 1; member < end; member = int(tokens[member].End) {
		if err := s.putRepeated(n.children[0], tokens, member, rep); err != nil {
			return err
		}
		rep = n.rep
	}
	return nil
}

func (s *Shredder) putLongList(n *node, array *record.Token, rep uint8) error {
	elements := record.ElementsOf(array)
	for element := elements.Next(); element != nil; element = elements.Next() {
		if err := s.putRepeated(n.children[0], element, 0, rep); err != nil {
			return err
		}
		rep = n.rep
	}
	return nil
}

// putRepeated adds an element of a list or a value of a map.
func (s *Shredder) putRepeated(n *node, tokens []record.Token, i int, rep uint8) error {
	if err := s.growByElement(n); err != nil {
		return err
	}
	return s.put(n, tokens, i, rep)
}

// growByElement counts the two levels that an element costs in each of its leaves.
func (s *Shredder) growByElement(n *node) error { return s.grow(2 * len(n.leaves)) }

func (s *Shredder) putMap(n *node, tokens []record.Token, i int, rep uint8) error {
	end := int(tokens[i].End)
	key := n.children[0]
	if i+1 == end {
		n.putLevels(rep, n.def)
	}
	clear(n.keys)
	if n.keys == nil {
		n.keys = map[string]bool{}
	}
	for member := i + 1; member < end; member = int(tokens[member].End) {
		var err error
		if tokens[i].Kind == record.Map {
			err = s.put(key, tokens, member, rep)
			member = int(tokens[member].End)
		} else {
			err = s.put(key, []record.Token{{Kind: record.String, Text: tokens[member].Key, End: 1}}, 0, rep)
		}
		if err != nil {
			return err
		}
		if values := key.leaves[0].Values; key.shape == primitive {
			encoded := string(values.At(values.Len() - 1))
			if n.keys[encoded] {
				return n.faultf(record.OneRecord, "the map has a key twice")
			}
			n.keys[encoded] = true
		}
		if err := s.putRepeated(n.children[1], tokens, member, rep); err != nil {
			return err
		}
		rep = n.rep
	}
	return nil
}
