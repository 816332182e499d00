// Package demo plays a Spark stream that leaves a Delta table full of small files.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
)

const (
	trigger     = 10 * time.Second
	rowsPerFile = 100
)

var regions = []string{"eu", "us"}

type sale struct {
	ID       int64     `parquet:"sale_id"`
	SoldAt   time.Time `parquet:"sold_at,timestamp(microsecond)"`
	Store    int32     `parquet:"store_id"`
	SKU      string    `parquet:"sku,dict"`
	Quantity int32     `parquet:"quantity"`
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
{"metaData":{"id":%q,"format":{"provider":"parquet","options":{}},"schemaString":%q,"partitionColumns":["region"],"configuration":{},"createdTime":%d}}
`
	commitLine = `{"commitInfo":{"timestamp":%d,"operation":"STREAMING UPDATE","operationParameters":{"outputMode":"Append","queryId":"sales-stream","epochId":"%d"},"isBlindAppend":true,"engineInfo":"Apache-Spark (played by desilt demo)"}}
`
	addLine = `{"add":{"path":%q,"partitionValues":{"region":%q},"size":%d,"modificationTime":%d,"dataChange":true}}
`
)

type stream struct {
	dir    string
	random *rand.Rand
	writer *parquet.GenericWriter[sale]
	nextID int64
}

// Build writes a table whose last commit is now. Each commit adds one file to each of two partitions.
func Build(ctx context.Context, dir string, commits int) error {
	s := &stream{
		dir:    dir,
		random: rand.New(rand.NewPCG(1, 1)),
		writer: parquet.NewGenericWriter[sale](nil, parquet.Compression(&parquet.Snappy)),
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

func (s *stream) sales(at time.Time) ([]byte, error) {
	rows := make([]sale, rowsPerFile)
	for i := range rows {
		s.nextID++
		rows[i] = sale{
			ID: s.nextID, SoldAt: at.Add(time.Duration(i-rowsPerFile) * trigger / rowsPerFile),
			Store: s.random.Int32N(500), SKU: fmt.Sprintf("SKU-%04d", s.random.IntN(2000)), Quantity: 1 + s.random.Int32N(9),
		}
	}
	var file bytes.Buffer
	s.writer.Reset(&file)
	if _, err := s.writer.Write(rows); err != nil {
		return nil, err
	}
	err := s.writer.Close()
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
