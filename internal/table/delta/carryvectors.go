package delta

import (
	"context"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
)

// writeVectors stores, in one file, the vectors that no earlier attempt has stored.
func (c *carrier) writeVectors(ctx context.Context, results []*deletes.Carried) error {
	id := uuid.New()
	place := vector{StorageType: "u", PathOrInline: encodeZ85(id[:])}
	content := []byte{vectorFileVersion}
	for _, result := range results {
		if c.vectors[result] != nil {
			continue
		}
		c.vectors[result] = make([]*vector, len(result.Deleted))
		for i, deleted := range result.Deleted {
			if deleted.IsEmpty() {
				continue
			}
			frame, err := deletes.EncodeVector(deleted)
			if err != nil {
				return err
			}
			v := place
			v.Offset = new(int64(len(content)))
			v.SizeInBytes = int64(len(frame) - vectorFraming)
			v.Cardinality = int64(deleted.GetCardinality())
			c.vectors[result][i] = &v
			content = append(content, frame...)
		}
	}
	if len(content) == 1 {
		return nil
	}
	path := c.pathOf(&place)
	c.written = append(c.written, path)
	return store.WriteAll(ctx, c.claims.table.store, path, content)
}

// pathOf is for the carrier's own vectors, which are valid.
func (c *carrier) pathOf(v *vector) string {
	name, _ := c.claims.table.vectorFile(v)
	return c.claims.table.pathOf(name)
}

// listVectors notes what the next draft refers to, and checks that a vacuum has not taken it.
func (c *carrier) listVectors(
	ctx context.Context, carried map[*table.Rewrite]*deletes.Carried,
) (map[string]*vector, error) {
	byOutput := map[string]*vector{}
	c.needed = map[string]bool{}
	c.rows = 0
	for rewrite, result := range carried {
		c.rows += result.Rows()
		for i, v := range c.vectors[result] {
			if v != nil {
				byOutput[rewrite.Added[i].Path] = v
				c.needed[c.pathOf(v)] = true
			}
		}
	}
	var files []table.NewFile
	for path := range c.needed {
		files = append(files, table.NewFile{Path: path, Size: table.AnySize})
	}
	return byOutput, table.CheckOutputs(ctx, c.claims.table.store, files)
}
