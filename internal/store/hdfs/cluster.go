// Package hdfs is the store of Hadoop's distributed file system.
package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

const (
	// connections is how many requests a name node gets at once, since a client sends one at a time.
	connections = 8
	concurrency = 32
	// failoverTries lasts about a minute, in which a standby name node can take over.
	failoverTries = 16
	// firstContactTries ends sooner, since a cluster that has never answered is probably misnamed.
	firstContactTries = 3
	// retiredLife is how long a replaced client goes on renewing the leases of the files that it is writing.
	retiredLife = time.Hour
)

// Cluster is one name service. It implements store.Store.
type Cluster struct {
	settings  object.Settings
	conf      hadoopconf.HadoopConf
	addresses []string
	umask     fs.FileMode

	slots    [connections]slot
	turn     atomic.Uint32
	answered atomic.Bool
}

// slot holds a client, which is made when it is first needed.
type slot struct {
	mu     sync.Mutex
	client *hdfs.Client
}

// Open takes a name service of Hadoop's configuration, or a name node's host.
// An empty authority stands for fs.defaultFS. It sends no request.
func Open(authority string, settings object.Settings) (*Cluster, error) {
	conf, err := loadConf(settings)
	if err != nil {
		return nil, err
	}
	if authority == "" {
		authority, err = DefaultAuthority(settings)
		if err != nil {
			return nil, err
		}
	}
	mask, err := umask(conf)
	if err != nil {
		return nil, err
	}
	return &Cluster{settings: settings, conf: conf, addresses: nameNodes(conf, authority), umask: mask}, nil
}

// Concurrency implements store.Store.
func (c *Cluster) Concurrency() int { return concurrency }

// nameOf returns the path within the cluster.
func nameOf(url string) string {
	_, _, key := store.ParseURL(url)
	return "/" + strings.TrimSuffix(key, "/")
}

// do repeats work while the name nodes are away or fail over. The library itself only moves on from a standby.
func (c *Cluster) do(ctx context.Context, verb, url string, work func(*hdfs.Client) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	tries := firstContactTries
	if c.answered.Load() {
		tries = failoverTries
	}
	s := &c.slots[c.turn.Add(1)%connections]
	err := retry.NewBackoff(100*time.Millisecond, 6*time.Second).Do(ctx, tries, isTransient, func() error {
		client, err := c.connect(s)
		if err != nil {
			return err
		}
		err = work(client)
		if isConnectionFault(err) {
			s.retire(client)
		}
		return err
	})
	if err != nil {
		return &fs.PathError{Op: verb, Path: url, Err: c.explain(err)}
	}
	return nil
}

func (c *Cluster) connect(s *slot) (*hdfs.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	options, err := c.clientOptions()
	if err != nil {
		return nil, err
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		return nil, err
	}
	// The client stores these without a lock, so they are fetched before it is shared.
	if _, err := client.ServerDefaults(); err != nil {
		client.Close()
		return nil, err
	}
	c.answered.Store(true)
	s.client = client
	return client, nil
}

// retire makes the slot connect afresh, with the newest credentials.
func (s *slot) retire(client *hdfs.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == client {
		s.client = nil
		time.AfterFunc(retiredLife, func() { client.Close() })
	}
}

// verdicts are the errors that another attempt would meet too.
var verdicts = []error{
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, syscall.ENOTEMPTY, syscall.EISDIR, errTooShort,
	failure.ErrRefused, object.ErrCredentials, errors.ErrUnsupported,
}

var errTooShort = store.Mark(errors.New("the file is shorter than expected"), io.ErrUnexpectedEOF)

// isConnectionFault goes by exclusion, since the library reports such faults as text.
func isConnectionFault(err error) bool {
	_, answered := errors.AsType[remoteError](err)
	return err != nil && !answered && !slices.ContainsFunc(verdicts, func(verdict error) bool {
		return errors.Is(err, verdict)
	})
}

func isTransient(err error) bool {
	if refusal, answered := errors.AsType[remoteError](err); answered {
		return refusal.Exception() == "org.apache.hadoop.ipc.RetriableException"
	}
	return isConnectionFault(err)
}

// remoteError is an exception of a name node.
type remoteError interface {
	error
	hdfs.Error
}

func (c *Cluster) explain(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if refusal, answered := errors.AsType[remoteError](err); answered {
		message, _, _ := strings.Cut(refusal.Message(), "\n")
		return fmt.Errorf("%s (%w)", message, err)
	}
	if isConnectionFault(err) && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot reach HDFS at %s; check the address, HADOOP_CONF_DIR and any Kerberos ticket (%w)",
			strings.Join(c.addresses, ", "), err)
	}
	return err
}
