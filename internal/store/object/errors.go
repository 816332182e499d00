package object

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/store"
)

// Error is a refusal by the service.
type Error struct {
	Status int
	// Code is the vendor's name for it, such as NoSuchKey.
	Code    string
	Message string
	// Again asks for a retry, because the Bucket has corrected the cause, such as a wrong region.
	Again bool
}

// NoSuchBucket is the Code of a missing bucket or container.
const NoSuchBucket = "NoSuchBucket"

func (e *Error) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.Status, cmp.Or(e.Code, http.StatusText(e.Status)))
	if message, _, _ := strings.Cut(e.Message, "\n"); message != "" && message != http.StatusText(e.Status) {
		text += ": " + message
	}
	return text
}

// Is matches the standard errors that callers test for.
func (e *Error) Is(target error) bool {
	switch target {
	case fs.ErrNotExist:
		return e.Status == http.StatusNotFound && e.Code != NoSuchBucket
	case fs.ErrExist:
		return e.Status == http.StatusPreconditionFailed || e.Code == "BlobAlreadyExists"
	case fs.ErrPermission:
		return e.Status == http.StatusForbidden && !e.badCredentials()
	case io.ErrUnexpectedEOF:
		return e.Status == http.StatusRequestedRangeNotSatisfiable
	case errors.ErrUnsupported:
		return e.Status == http.StatusNotImplemented
	}
	return false
}

var credentialCodes = []string{
	"InvalidAccessKeyId",
	"SignatureDoesNotMatch",
	"ExpiredToken",
	"InvalidToken",
	"TokenRefreshRequired",
	"AuthenticationFailed",
}

func (e *Error) badCredentials() bool {
	return e.Status == http.StatusUnauthorized || slices.Contains(credentialCodes, e.Code)
}

// ErrCredentials marks a failure to obtain credentials.
var ErrCredentials = errors.New("no usable credentials")

// NoCredentials returns an ErrCredentials with its cause.
func NoCredentials(cause error) error { return store.Mark(withoutURL(cause), ErrCredentials) }

// transient reports whether the same request may yet succeed. A 409 only says
// that another request was in flight, and never that the object exists.
func transient(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		switch e.Status {
		case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
			return !e.Is(fs.ErrExist)
		}
		return e.Again || e.Status >= 500 && e.Status != http.StatusNotImplemented ||
			slices.Contains([]string{"RequestTimeout", "InternalError", "SlowDown", "BadDigest"}, e.Code)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, ErrCredentials) && !errors.Is(err, errors.ErrUnsupported)
}

// explain says which thing is wrong, and what to do about it.
func explain(err error, traits Traits) error {
	refusal, refused := errors.AsType[*Error](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, ErrCredentials):
		return fmt.Errorf("no usable credentials were found; check %s (%w)", traits.Credentials, err)
	case !refused && network:
		return fmt.Errorf("cannot reach the endpoint %s; check its address and the network (%w)",
			traits.Endpoint, withoutURL(err))
	case !refused:
		return err
	case refusal.Code == NoSuchBucket:
		return fmt.Errorf("the bucket or container does not exist at %s; check its name (%w)", traits.Endpoint, err)
	case refusal.badCredentials():
		// The service's own words may quote the key or what was signed.
		return fmt.Errorf("%s rejects the credentials; check %s (%w)",
			traits.Endpoint, traits.Credentials, &Error{Status: refusal.Status, Code: refusal.Code})
	case refusal.Is(fs.ErrPermission):
		return fmt.Errorf("access is denied; check the credentials (%s) and their permissions (%w)",
			traits.Credentials, err)
	case transient(err):
		return fmt.Errorf("%s keeps failing or throttling; try again later (%w)", traits.Endpoint, err)
	}
	return err
}

// withoutURL drops the request's URL, whose query may hold a signature.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
