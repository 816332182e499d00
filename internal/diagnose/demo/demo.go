// Package demo plays a Spark stream that leaves a Delta table full of small files.
package demo

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
)

const (
	trigger     = 10 * time.Second
	rowsPerFile = 100
)

var regions = []string{"eu", "us"}

// saleFields are the columns of saleSchema that data files hold.
var saleFields = []schema.Field{
	{Name: "sale_id", Type: schema.Type{Kind: schema.Int, Bits: 64}},
	{Name: "sold_at", Type: schema.Type{Kind: schema.Timestamp, Unit: schema.Micros, UTC: true}},
	{Name: "store_id", Type: schema.Type{Kind: schema.Int, Bits: 32}},
	{Name: "sku", Type: schema.Type{Kind: schema.String}},
	{Name: "quantity", Type: schema.Type{Kind: schema.Int, Bits: 32}},
}

const (
	saleSchema = `{"type":"struct","fields":[` +
		`{"name":"sale_id","type":"long","nullable":true,"metadata":{}},` +
		`{"name":"sold_at","type":"timestamp","nullable":true,"metadata":{}},` +
		`{"name":"store_id","type":"integer","nullable":true,"metadata":{}},` +
		`{"name":"sku","type":"string","nullable":true,"metadata":{}},` +
		`{"name":"quantity","type":"integer","nullable":true,"metadata":{}},` +
		`{"name":"region","type":"string","nullable":true,"metadata":{}}]}`
	createLines = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":%q,"format":{"provider":"parquet","options":{}},"schemaString":%q,` +
		`"partitionColumns":["region"],"configuration":{},"createdTime":%d}}
`
	commitLine = `{"commitInfo":{"timestamp":%d,"operation":"STREAMING UPDATE",` +
		`"operationParameters":{"outputMode":"Append","queryId":"sales-stream","epochId":"%d"},` +
		`"isBlindAppend":true,"engineInfo":"Apache-Spark (played by desilt demo)"}}
`
	addLine = `{"add":{"path":%q,"partitionValues":{"region":%q},"size":%d,"modificationTime":%d,"dataChange":true}}
`
)

type stream struct {
	dir    string
	random *rand.Rand
	nextID int64
}

// Build writes a table whose last commit is now. Each commit adds one file to each of two partitions.
func Build(ctx context.Context, dir string, commits int) error {
	s := &stream{
		dir:    dir,
		random: rand.New(rand.NewPCG(1, 1)),
	}
	start := time.Now().Add(-time.Duration(commits-1) * trigger)
	for version := range commits {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.commit(version, start.Add(time.Duration(version)*trigger)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) commit(version int, at time.Time) error {
	entry := fmt.Appendf(nil, commitLine, at.UnixMilli(), version)
	if version == 0 {
		entry = fmt.Appendf(entry, createLines, uuid.NewString(), saleSchema, at.UnixMilli())
	}
	for _, region := range regions {
		name := fmt.Sprintf("region=%s/part-%05d.snappy.parquet", region, version)
		data, err := s.sales(at)
		if err != nil {
			return err
		}
		if err := s.save(name, data, at); err != nil {
			return err
		}
		entry = fmt.Appendf(entry, addLine, name, region, len(data), at.UnixMilli())
	}
	return s.save(fmt.Sprintf("_delta_log/%020d.json", version), entry, at)
}

// sales returns a Parquet file with the sales of the trigger interval that ends at the given time.
func (s *stream) sales(at time.Time) ([]byte, error) {
	columns := make([]*column.Vector, len(saleFields))
	for i := range columns {
		columns[i] = &column.Vector{Entries: rowsPerFile, Values: &column.Values{Width: saleFields[i].Width()}}
	}
	little := binary.LittleEndian
	for i := range rowsPerFile {
		s.nextID++
		soldAt := at.Add(time.Duration(i-rowsPerFile) * trigger / rowsPerFile)
		row := [][]byte{
			little.AppendUint64(nil, uint64(s.nextID)),
			little.AppendUint64(nil, uint64(soldAt.UnixMicro())),
			little.AppendUint32(nil, s.random.Uint32N(500)),
			fmt.Appendf(nil, "SKU-%04d", s.random.IntN(2000)),
			little.AppendUint32(nil, 1+s.random.Uint32N(9)),
		}
		for c, value := range row {
			columns[c].Values.Append(value)
		}
	}
	var file bytes.Buffer
	w, err := writer.New(&file, writer.Options{Fields: saleFields, Codec: format.Snappy, Workers: 1})
	if err != nil {
		return nil, err
	}
	if err := w.Write(columns, rowsPerFile); err != nil {
		return nil, err
	}
	_, err = w.Close()
	return file.Bytes(), err
}

func (s *stream) save(name string, data []byte, at time.Time) error {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(path, data, 0o666); err != nil {
		return err
	}
	return os.Chtimes(path, at, at)
}
