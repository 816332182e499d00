package parquet

import "github.com/desilt/desilt/internal/schema"

// Levels are a definition and a repetition level in the standard layout. The zero value is that of the row.
type Levels struct{ Def, Rep uint8 }

// Enter returns the levels of a field whose parent has the levels l.
// present is the least definition level at which the field is not null.
// inner is what its children start from, which in a list or a map means that it is not empty.
func (l Levels) Enter(field *schema.Field) (present uint8, inner Levels) {
	if !field.Required {
		l.Def++
	}
	present = l.Def
	if field.Kind == schema.List || field.Kind == schema.Map {
		l.Def++
		l.Rep++
	}
	return present, l
}
