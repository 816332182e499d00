package s3

import (
	"crypto/md5"
	"encoding/base64"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

const (
	encryptionHeader = "X-Amz-Server-Side-Encryption"
	customerKeySize  = 32
)

// algorithms maps the values of s3.sse.type to those of encryptionHeader.
var algorithms = map[string]string{"s3": "AES256", "kms": "aws:kms", "dsse-kms": "aws:kms:dsse"}

var errDeletesDisabled = store.Mark(
	failure.Refusef("s3.delete-enabled is false, so nothing is deleted"), errors.ErrUnsupported)

// protection holds the headers that the security settings add to requests.
type protection struct {
	// always go with every request, and onCreate with those that start an object.
	always, onCreate map[string]string
	// customerKey goes with every request that reads or writes an object.
	customerKey map[string]string
}

func newProtection(settings object.Settings) (*protection, error) {
	p := &protection{always: map[string]string{}, onCreate: map[string]string{}}
	payer := []string{"AWS_REQUEST_PAYER", "s3.requester-pays", "s3.requester-pays-enabled"}
	if settings.On(payer...) || strings.EqualFold(settings.Get(payer...), "requester") {
		p.always["X-Amz-Request-Payer"] = "requester"
	}
	if acl := settings.Get("AWS_S3_ACL", "s3.acl"); acl != "" {
		p.onCreate["X-Amz-Acl"] = acl
	}
	algorithm := settings.Get("AWS_SERVER_SIDE_ENCRYPTION", "s3.server-side-encryption")
	kmsKey := settings.Get("AWS_SSE_KMS_KEY_ID", "s3.sse-kms-key-id")
	kind := strings.ToLower(settings.Given("s3.sse.type"))
	switch {
	case kind == "custom", kind == "" && algorithm == "sse-c":
		return p, p.useCustomerKey(settings.Get("s3.sse.key", "AWS_SSE_CUSTOMER_KEY_BASE64"))
	case algorithms[kind] != "":
		algorithm = algorithms[kind]
		if key := settings.Given("s3.sse.key"); key != "" {
			kmsKey = key
		}
	case kind != "" && kind != "none":
		return nil, failure.Refusef("s3.sse.type is %q; set it to none, s3, kms, dsse-kms or custom", kind)
	case kind == "" && algorithm == "" && settings.Get("s3.sse.key", "AWS_SSE_CUSTOMER_KEY_BASE64") != "":
		return nil, failure.Refusef("an encryption key is set, but not its kind; set s3.sse.type to kms or custom")
	case algorithm == "" && kmsKey != "":
		algorithm = algorithms["kms"]
	}
	if algorithm != "" {
		p.onCreate[encryptionHeader] = algorithm
	}
	if kmsKey != "" && algorithm != algorithms["s3"] {
		p.onCreate[encryptionHeader+"-Aws-Kms-Key-Id"] = kmsKey
	}
	return p, nil
}

func (p *protection) useCustomerKey(encoded string) error {
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) != customerKeySize {
		return failure.Usagef("encryption with your own key needs s3.sse.key to be 256 bits in base64")
	}
	digest := md5.Sum(key)
	p.customerKey = map[string]string{
		encryptionHeader + "-Customer-Algorithm": "AES256",
		encryptionHeader + "-Customer-Key":       encoded,
		encryptionHeader + "-Customer-Key-Md5":   base64.StdEncoding.EncodeToString(digest[:]),
	}
	return nil
}

// headers returns what goes with one of S3's operations.
func (p *protection) headers(operation string) map[string]string {
	headers := maps.Clone(p.always)
	switch operation {
	case "PutObject", "CreateMultipartUpload", "CopyObject":
		maps.Copy(headers, p.onCreate)
		maps.Copy(headers, p.customerKey)
	case "UploadPart", "CompleteMultipartUpload", "GetObject", "HeadObject":
		maps.Copy(headers, p.customerKey)
	}
	if operation == "CopyObject" {
		for name, value := range p.customerKey {
			headers[strings.Replace(name, "X-Amz-", "X-Amz-Copy-Source-", 1)] = value
		}
	}
	return headers
}

// apply adds the headers to a request before it is signed.
func (p *protection) apply(stack *middleware.Stack) error {
	for name, value := range p.headers(stack.ID()) {
		if err := smithyhttp.SetHeaderValue(name, value)(stack); err != nil {
			return err
		}
	}
	return nil
}

// deletesEnabled takes anything but a true value for false, as Iceberg does.
func deletesEnabled(settings object.Settings) bool {
	text := settings.Given("s3.delete-enabled")
	enabled, _ := strconv.ParseBool(text)
	return enabled || text == ""
}

// checkSigning refuses remote signing, unless the catalog has vended a key to use instead.
func checkSigning(settings object.Settings) error {
	const property = "s3.remote-signing-enabled"
	remote := settings.On(property) || settings.Given(property) == "" && settings.Given("s3.signer") != ""
	if !remote || settings.Offered("s3.access-key-id") {
		return nil
	}
	return failure.Refusef("remote signing is not supported; have the catalog vend credentials, "+
		"or pass --storage-option %s=false to use your own", property)
}
