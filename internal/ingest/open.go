package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/desilt/desilt/internal/base/textfile"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
	"github.com/desilt/desilt/internal/ingest/shred"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store"
)

const (
	// headSize is the largest file that is read whole. A larger one is streamed.
	headSize = 1 << 20
)

// opener reads one file after another into the same memory.
type opener struct {
	store   store.Store
	format  Format
	decoder transform.Transformer
	isUTF8  bool
	budget  record.Budget
	// reserved is how much of the shared memory the file being read holds.
	shared   largeReads
	reserved int64

	source        watchedReader
	raw, text     bytes.Buffer
	decompressors [maxCompressions]*decompressor
	// plain watches the content within the last layer of compression, if there is any.
	plain   *watchedReader
	json    record.JSON
	csv     record.CSV
	parquet record.Parquet
	// reader is one of those three, and separator that of the CSV file being read, or 0.
	reader    record.Reader
	separator byte
}

// watchedReader keeps the hash and length of what it reads, and the store's error apart from those of decoders.
type watchedReader struct {
	io.Reader
	hash xxh3.Hasher
	size int64
	// ended saves asking again at the end.
	ended bool
	err   error
}

func (w *watchedReader) reset(r io.Reader) {
	w.Reader = r
	w.hash.Reset()
	w.size = 0
	w.ended = false
	w.err = nil
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	_, _ = w.hash.Write(p[:n]) // A hash cannot fail.
	w.size += int64(n)
	w.ended = errors.Is(err, io.EOF)
	if err != nil && !w.ended {
		w.err = err
	}
	return n, err
}

func (r *run) newOpener() *opener {
	o := &opener{store: r.Source.Store, format: r.Format, decoder: unicode.BOMOverride(r.Encoding.NewDecoder())}
	o.isUTF8 = r.Encoding == encoding.Nop
	o.json.Records = r.Records
	o.parquet.ParquetOptions = record.ParquetOptions{
		Typed:   slices.Collect(maps.Keys(r.Types)),
		Dropped: r.Drop,
		Assumed: rewrite.Assumptions{Zone: r.Values.Zone, Calendar: r.Calendar},
	}
	o.shared = r.largeReads
	o.budget = record.Budget{Memory: r.Memory, Reserve: o.reserve}
	o.csv.CSVOptions = r.CSV
	o.csv.IsValue = (&scalar.Parser{Options: r.Values}).IsValue
	o.csv.Known = func(name []byte) bool { return shred.Match(r.columns(), string(name), true) >= 0 }
	return o
}

// read visits each record from f.from on, or the fault that spoils it, and then sets f.taken.
// A fault that spoils more is returned as a *problem.
func (o *opener) read(ctx context.Context, f *file, visit func([]record.Token, *record.Fault) error) error {
	source, err := o.store.Open(ctx, f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return errMoving
	}
	if err != nil {
		return err
	}
	defer source.Close()
	defer o.releaseMemory()
	o.source.reset(source)
	o.plain = nil
	o.reader = nil
	o.separator = 0
	release, err := o.start(ctx, f)
	if release != nil {
		defer release()
	}
	for first := true; err == nil; first = false {
		var tokens []record.Token
		var fault *record.Fault
		tokens, err = o.reader.Next()
		if err != nil {
			fault, _ = errors.AsType[*record.Fault](err)
			if fault == nil || fault.Scope != record.OneRecord {
				break
			}
			err = nil
		}
		if first && fault == nil && o.reader == &o.csv {
			fault = o.csv.CheckNotUnits()
		}
		if first && o.reader == &o.json && o.json.Records == "" {
			f.envelope = record.EnvelopeKey(tokens)
		}
		if o.reader == &o.csv {
			o.separator = o.csv.Delimiter()
		}
		if start, end := o.reader.Span(); start >= f.from {
			if err := visit(tokens, fault); err != nil {
				return err
			}
		} else if end > f.from {
			return errTorn
		}
	}
	return o.finish(ctx, f, err)
}

// finish takes the error that ended the reading of a file.
func (o *opener) finish(ctx context.Context, f *file, cause error) error {
	if !o.source.ended {
		_, _ = io.Copy(io.Discard, &o.source) // The source keeps its error.
	}
	if err := cmp.Or(ctx.Err(), o.source.err); err != nil {
		return fmt.Errorf("reading %s: %w", f.Path, err)
	}
	if o.source.size != f.Size || errors.Is(cause, errMoving) {
		return errMoving
	}
	f.taken = f.named(ledger.Entry{Size: f.Size, Modified: f.Modified.UnixNano(), Hash: o.source.hash.Sum64()})
	if f.from == 0 {
		f.taken.Batch = ledger.ThisBatch
	}
	if o.plain != nil && o.plain.ended {
		f.taken.Plain = o.plain.hash.Sum64()
	}
	if cause == io.EOF && o.reader != nil { //nolint:errorlint // A wrapped EOF is not a reader's clean end.
		_, f.taken.Taken = o.reader.Span()
		return nil
	}
	if fault, ok := errors.AsType[*record.Fault](cause); ok {
		return o.locate(f, fault)
	}
	return &problem{path: f.Path, Fault: record.Fault{
		Scope: record.WholeFile, Cut: errors.Is(cause, io.ErrUnexpectedEOF),
		Cause: "the file cannot be read: " + strings.TrimPrefix(cause.Error(), f.Path+": "),
	}}
}

// locate places a fault at the record last read.
func (o *opener) locate(f *file, fault *record.Fault) *problem {
	p := &problem{Fault: *fault, path: f.Path, unit: "line"}
	if o.reader != nil {
		p.line, p.text = o.reader.Origin()
	}
	if f.envelope != "" && fault.Scope == record.Undecided {
		p.Cause += ". Or, " + envelopeHint(f.envelope)
	}
	if o.reader == &o.parquet {
		p.unit = "row"
	}
	return p
}

func envelopeHint(key string) string {
	return fmt.Sprintf("to take the rows from its list %q, pass --records %s", key, key)
}

// sparkName is how Spark names its output.
var sparkName = regexp.MustCompile(`^part-\d+-.*[-.]c\d{3,}(\.|$)`)

// start points o.reader at the file's first record.
func (o *opener) start(ctx context.Context, f *file) (release func(), err error) {
	content, compressed, err := o.decompress(f.name)
	if err != nil {
		return nil, err
	}
	format := cmp.Or(o.format, formatOf(f.name))
	if format == Parquet || format == "" && bytes.HasPrefix(content.Head, []byte(parquet.Magic)) {
		o.parquet.Budget = o.budget
		return o.startParquet(ctx, f, content, compressed)
	}
	text, err := o.decode(content)
	if err != nil {
		return nil, err
	}
	text.Budget = o.budget
	first := bytes.TrimSpace(text.Head)
	if format == JSON || format == "" && jsonStart.Match(first) {
		o.json.Reset(text)
		o.reader = &o.json
		return nil, nil
	}
	o.csv.Reset(text)
	if format == "" && !f.alone && o.csv.IsProse(isNamedAsNotes(f.name)) {
		f.prose = true
		return nil, errProse
	}
	if !compressed {
		if err := o.checkLastLine(ctx, f, content); err != nil {
			return nil, err
		}
	}
	o.csv.Unnamed = format == ""
	o.csv.FromSpark = sparkName.MatchString(path.Base(f.name))
	o.reader = &o.csv
	return nil, nil
}

func formatOf(name string) Format {
	if format := textfile.FormatOf(name); format != "" {
		return Format(format)
	}
	name = plainName(name)
	if strings.EqualFold(path.Ext(name), ".parquet") {
		return Parquet
	}
	return Format(textfile.FormatOf(name))
}

// decompress reads the start of the file, within all its layers of compression.
func (o *opener) decompress(name string) (content record.Text, compressed bool, err error) {
	content, err = peek(&o.raw, &o.source)
	for depth := 0; err == nil; depth++ {
		kind := compressionOf(content.Head, name, depth)
		if kind == uncompressed {
			return content, depth > 0, nil
		}
		if depth == maxCompressions {
			return content, true, record.Faultf(record.WholeFile, "it is compressed more than %d times over", depth)
		}
		if o.decompressors[depth] == nil {
			o.decompressors[depth] = new(decompressor)
		}
		d := o.decompressors[depth]
		var inner io.Reader
		inner, err = d.open(kind, join(content))
		if err == nil {
			o.plain = &d.output
			o.plain.reset(inner)
			content, err = peek(&d.head, o.plain)
		}
	}
	return content, false, err
}

// decode turns content into UTF-8.
func (o *opener) decode(content record.Text) (record.Text, error) {
	if o.isUTF8 && len(content.Head) > 0 && content.Head[0] < utf8.RuneSelf {
		return content, nil // It has no byte-order mark, so the decoder would only copy it.
	}
	if content.Rest != nil {
		return peek(&o.text, transform.NewReader(join(content), o.decoder))
	}
	o.text.Reset()
	o.text.Grow(len(content.Head))
	head, _, err := transform.Append(o.decoder, o.text.AvailableBuffer(), content.Head)
	return record.Text{Head: head}, err
}

func peek(buffer *bytes.Buffer, r io.Reader) (record.Text, error) {
	buffer.Reset()
	n, err := buffer.ReadFrom(io.LimitReader(r, headSize))
	if n < headSize {
		r = nil
	}
	return record.Text{Head: buffer.Bytes(), Rest: r}, err
}

func join(content record.Text) io.Reader {
	if content.Rest == nil {
		return bytes.NewReader(content.Head)
	}
	return bufio.NewReaderSize(io.MultiReader(bytes.NewReader(content.Head), content.Rest), headSize/4)
}
