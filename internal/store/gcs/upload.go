package gcs

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/desilt/desilt/internal/store/object"
)

// statusResume answers each part of an upload but the last.
const statusResume = http.StatusPermanentRedirect

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func spellCRC(sum uint32) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
}

func (b *bucket) uploadURL(kind, key string) string {
	return b.origin + "/upload/storage/v1" + b.objects() + "?uploadType=" + kind + "&name=" + url.QueryEscape(key)
}

func (b *bucket) Put(ctx context.Context, key string, data *io.SectionReader, ifAbsent bool) error {
	hash := crc32.New(castagnoli)
	if _, err := io.Copy(hash, io.NewSectionReader(data.Outer())); err != nil {
		return err
	}
	target := b.uploadURL("media", key)
	if ifAbsent {
		target += "&ifGenerationMatch=0"
	}
	header := http.Header{
		"Content-Type": {"application/octet-stream"},
		"X-Goog-Hash":  {"crc32c=" + spellCRC(hash.Sum32())},
	}
	reply, err := b.send(ctx, http.MethodPost, target, header, data)
	if err != nil {
		return err
	}
	return finish(reply, nil)
}

// upload is a resumable upload. The service ignores bytes that it already has, so a part may be resent.
type upload struct {
	*bucket
	key, session string
	// crc covers the parts that have arrived.
	crc uint32
}

func (b *bucket) StartUpload(ctx context.Context, key string) (object.Upload, error) {
	reply, err := b.send(ctx, http.MethodPost, b.uploadURL("resumable", key), nil, nil)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	session, err := reply.Location()
	if err != nil {
		return nil, err
	}
	return &upload{bucket: b, key: key, session: b.origin + session.RequestURI()}, nil
}

func (u *upload) Part(ctx context.Context, index int, data []byte, last bool) error {
	start := int64(index) * object.PartSize
	end := start + int64(len(data))
	total := "*"
	crc := crc32.Update(u.crc, castagnoli, data)
	header := http.Header{}
	if last {
		total = strconv.FormatInt(end, 10)
		header.Set("X-Goog-Hash", "crc32c="+spellCRC(crc))
	}
	header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", start, end-1, total))
	reply, err := u.send(ctx, http.MethodPut, u.session, header, object.Section(data))
	switch {
	case last && errors.Is(err, fs.ErrNotExist): // The session may have ended with a reply that was lost. Complete tells.
	case err != nil:
		return err
	case reply.StatusCode == statusResume && (last || reply.Header.Get("Range") != fmt.Sprintf("bytes=0-%d", end-1)):
		reply.Body.Close()
		return errors.New("the service kept only some of a part")
	default:
		_ = finish(reply, nil)
	}
	u.crc = crc
	return nil
}

// Complete checks the object that the last part has made.
func (u *upload) Complete(ctx context.Context, _ int) error {
	var made resource
	if err := u.call(ctx, http.MethodGet, u.api(u.object(u.key)), &made); err != nil {
		return err
	}
	if made.CRC32C != spellCRC(u.crc) {
		return &object.Error{
			Status:  http.StatusBadRequest,
			Code:    "ChecksumMismatch",
			Message: "the stored object differs from what was sent",
		}
	}
	return nil
}

func (u *upload) Abort(ctx context.Context) error {
	return u.call(ctx, http.MethodDelete, u.session, nil)
}
