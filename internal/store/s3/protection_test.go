package s3

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store/object"
)

// exercise sends each kind of request to a stand-in, and returns their headers by operation.
func exercise(t *testing.T, name string, settings object.Settings) map[string]http.Header {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	var mu sync.Mutex
	var operation string
	seen := map[string]http.Header{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Query().Has("session") {
			fmt.Fprint(w, "<R><Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>"+
				"<SessionToken>c</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></R>")
			return
		}
		mu.Lock()
		defer mu.Unlock()
		r.Header.Set("Body", string(body))
		seen[operation] = r.Header
		fmt.Fprint(w, "<R><UploadId>1</UploadId><IsTruncated>false</IsTruncated></R>")
	}))
	defer server.Close()
	settings["s3.endpoint"] = server.URL
	settings["s3.access-key-id"] = "dummy"
	settings["s3.secret-access-key"] = "dummy"
	b, err := Open(t.Context(), name, settings)
	if err != nil {
		t.Fatal(err)
	}
	step := func(name string, send func() error) {
		mu.Lock()
		operation = name
		mu.Unlock()
		if err := send(); err != nil {
			t.Fatal(name, err)
		}
	}
	ctx := t.Context()
	var upload object.Upload
	step("put", func() error { return b.Put(ctx, "a", object.Section([]byte("rows")), false) })
	step("copy", func() error { return b.Copy(ctx, "a", "b") })
	step("start", func() error {
		upload, err = b.StartUpload(ctx, "c")
		return err
	})
	step("part", func() error { return upload.Part(ctx, 0, []byte("rows"), true) })
	step("complete", func() error { return upload.Complete(ctx, 1) })
	step("head", func() error { return second(b.Stat(ctx, "a")) })
	step("get", func() error { return second(b.Get(ctx, "a", 0, 0)) })
	step("list", func() error { return second(b.List(ctx, object.Query{})) })
	step("delete", func() error { return b.Delete(ctx, "a") })
	return seen
}

func second[T any](_ T, err error) error { return err }

func TestSecuritySettingsReachTheRequestsThatNeedThem(t *testing.T) {
	const (
		creating = "put copy start"
		keyed    = creating + " part complete head get"
	)
	key := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{7}, 32))
	kms := object.Settings{"s3.sse.type": "KMS", "s3.sse.key": "arn"}
	custom := object.Settings{"s3.sse.type": "custom", "s3.sse.key": key}
	for _, c := range []struct {
		settings                  object.Settings
		header, value, operations string
	}{
		{object.Settings{}, encryptionHeader, "", ""},
		{kms, encryptionHeader, "aws:kms", creating},
		{kms, encryptionHeader + "-Aws-Kms-Key-Id", "arn", creating},
		{object.Settings{"s3.sse.type": "s3"}, encryptionHeader, "AES256", creating},
		{object.Settings{"s3.sse.type": "dsse-kms"}, encryptionHeader, "aws:kms:dsse", creating},
		{object.Settings{"s3.server-side-encryption": "aws:kms"}, encryptionHeader, "aws:kms", creating},
		{object.Settings{"aws_sse_kms_key_id": "arn"}, encryptionHeader, "aws:kms", creating},
		{custom, encryptionHeader + "-Customer-Key", key, keyed},
		{custom, "X-Amz-Copy-Source-Server-Side-Encryption-Customer-Key", key, "copy"},
		{object.Settings{"s3.acl": "bucket-owner-full-control"}, "X-Amz-Acl", "bucket-owner-full-control", creating},
		{object.Settings{"aws_request_payer": "true"}, "X-Amz-Request-Payer", "requester", keyed + " list delete"},
	} {
		for operation, headers := range exercise(t, "b", c.settings) {
			want := ""
			if strings.Contains(c.operations, operation) {
				want = c.value
			}
			if got := headers.Get(c.header); got != want {
				t.Errorf("%v: %s has %s %q, want %q", c.settings, operation, c.header, got, want)
			}
			if want != "" && !strings.Contains(headers.Get("Authorization"), strings.ToLower(c.header)) {
				t.Errorf("%s does not sign %s", operation, c.header)
			}
		}
	}
}

func TestDirectoryBucketsGetCRC32InPlaceOfMD5(t *testing.T) {
	const crcOfRows = "Cov0oQ=="
	seen := exercise(t, "b--use1-az4--x-s3", object.Settings{})
	for _, operation := range []string{"put", "part"} {
		if seen[operation].Get("Content-Md5") != "" || seen[operation].Get("X-Amz-Checksum-Crc32") != crcOfRows {
			t.Errorf("%s: %v", operation, seen[operation])
		}
	}
	if seen["start"].Get("X-Amz-Checksum-Algorithm") != "CRC32" ||
		!strings.Contains(seen["complete"].Get("Body"), crcOfRows) {
		t.Errorf("the upload does not declare its checksums: %v, %v", seen["start"], seen["complete"])
	}
	if ordinary := exercise(t, "b", object.Settings{}); ordinary["put"].Get("Content-Md5") == "" {
		t.Error("an ordinary bucket gets no Content-MD5")
	}
}

func TestSettingsThatCannotBeHonouredAreRefused(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for key, value := range map[string]string{
		"s3.sse.type": "rot13", "s3.sse.key": "arn", "s3.remote-signing-enabled": "true",
		"s3.signer": "S3V4RestSigner", "client.factory": "com.example.Factory",
	} {
		if _, err := Open(t.Context(), "b", object.Settings{key: value}); !errors.Is(err, failure.ErrRefused) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestOnlyS3CountsAsTheVendorsHost(t *testing.T) {
	for host, want := range map[string]bool{
		"s3.amazonaws.com":                               true,
		"s3.dualstack.eu-west-1.amazonaws.com":           true,
		"s3-fips.us-gov-west-1.amazonaws.com":            true,
		"s3.cn-north-1.amazonaws.com.cn":                 true,
		"bucket.vpce-1a.s3.us-east-1.vpce.amazonaws.com": true,
		"s3-1.us-east-1.elb.amazonaws.com":               false,
		"s3abc.execute-api.us-east-1.amazonaws.com":      false,
		"s3.amazonaws.com.invalid":                       false,
	} {
		if destination.IsVendors(host) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}
