package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
)

func statusOf(info fs.FileInfo) *hdfs.FileStatus { return info.Sys().(*hdfs.FileStatus) }

// checkReplicated refuses erasure coding, since the library would take striped blocks for plain ones.
func checkReplicated(info fs.FileInfo) error {
	if statusOf(info).GetEcPolicy() != nil {
		return failure.Refusef("it is erasure-coded, and Desilt reads and writes only replicated files; use Spark")
	}
	return nil
}

func entryOf(url string, info fs.FileInfo) store.Entry {
	return store.Entry{Path: url, Size: info.Size(), Modified: info.ModTime(), Dir: info.IsDir()}
}

// Stat implements store.Store.
func (c *Cluster) Stat(ctx context.Context, url string) (entry store.Entry, _ error) {
	err := c.do(ctx, "stat", url, func(client *hdfs.Client) error {
		info, err := client.Stat(nameOf(url))
		if err == nil {
			entry = entryOf(url, info)
		}
		return err
	})
	return entry, err
}

func openFile(client *hdfs.Client, url string) (*hdfs.FileReader, error) {
	file, err := client.Open(nameOf(url))
	if err != nil {
		return nil, err
	}
	if file.Stat().IsDir() {
		return nil, syscall.EISDIR
	}
	return file, checkReplicated(file.Stat())
}

// ReadAt implements store.Store.
func (c *Cluster) ReadAt(ctx context.Context, url string, p []byte, offset int64) error {
	return c.do(ctx, "read", url, func(client *hdfs.Client) error {
		file, err := openFile(client, url)
		if err != nil {
			return err
		}
		defer file.Close()
		if offset+int64(len(p)) > file.Stat().Size() {
			return errTooShort
		}
		if err := file.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
			return err
		}
		_, err = file.ReadAt(p, offset)
		return translate(err)
	})
}

// Open implements store.Store.
func (c *Cluster) Open(ctx context.Context, url string) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, cluster: c, url: url}
	err := c.do(ctx, "read", url, func(client *hdfs.Client) (err error) {
		r.file, err = openFile(client, url)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// reader goes on from where it was after a fault.
type reader struct {
	ctx     context.Context
	cluster *Cluster
	url     string
	file    *hdfs.FileReader
	offset  int64
}

func (r *reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.readOnce(p)
	if err == nil || err == io.EOF { //nolint:errorlint // A wrapped EOF is that of a connection.
		return n, err
	}
	if n > 0 {
		return n, nil
	}
	return r.resume(p)
}

func (r *reader) readOnce(p []byte) (int, error) {
	if err := r.file.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
		return 0, err
	}
	n, err := r.file.Read(p)
	r.offset += int64(n)
	// The library passes on the EOF of a broken connection as it is.
	if errors.Is(err, io.EOF) && r.offset < r.file.Stat().Size() {
		return n, errors.New("the connection ended early")
	}
	return n, translate(err)
}

func (r *reader) resume(p []byte) (n int, _ error) {
	atEnd := false
	err := r.cluster.do(r.ctx, "read", r.url, func(client *hdfs.Client) error {
		file, err := openFile(client, r.url)
		if err != nil {
			return err
		}
		if statusOf(file.Stat()).GetFileId() != statusOf(r.file.Stat()).GetFileId() {
			return store.Missingf("the file was replaced while it was read")
		}
		r.file.Close()
		r.file = file
		if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
			return err
		}
		n, err = r.readOnce(p)
		atEnd = errors.Is(err, io.EOF)
		if n > 0 || atEnd {
			return nil
		}
		return err
	})
	if atEnd {
		return n, io.EOF
	}
	return n, err
}

func (r *reader) Close() error { return r.file.Close() }
