package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/desilt/desilt/internal/store"
)

// renameIfAbsent fails with fs.ErrExist if the target exists. The name node decides that atomically, as it does
// for Spark's commits. The library's own Rename always overwrites, and so would replace another writer's commit.
func renameIfAbsent(client *hdfs.Client, from, to string) error {
	_, err := call(client, "rename2", "Rename2", map[string]any{"src": from, "dst": to, "overwriteDest": false})
	return err
}

// isClosed reports whether a file's writer has finished.
func isClosed(client *hdfs.Client, name string) (bool, error) {
	reply, err := call(client, "isFileClosed", "IsFileClosed", map[string]any{"src": name})
	if err != nil {
		return false, err
	}
	return reply.Get(reply.Descriptor().Fields().ByName("result")).Bool(), nil
}

// exceptions are those that callers test for.
var exceptions = map[string]error{
	"java.io.FileNotFoundException":                     fs.ErrNotExist,
	"org.apache.hadoop.fs.FileAlreadyExistsException":   fs.ErrExist,
	"org.apache.hadoop.security.AccessControlException": fs.ErrPermission,
}

// translate makes an exception match its standard error, where the library has not.
func translate(err error) error {
	if refusal, answered := errors.AsType[remoteError](err); answered && exceptions[refusal.Exception()] != nil {
		return store.Mark(err, exceptions[refusal.Exception()])
	}
	return err
}

// call makes a request of Hadoop's ClientProtocol that the library has no method for. It borrows the client's
// private connection, and so its sign-in and failover. A test fails if an upgrade of the library moves that.
func call(client *hdfs.Client, method, message string, fields map[string]any) (protoreflect.Message, error) {
	connection, found := connectionOf(client)
	request, requestErr := protoregistry.GlobalTypes.FindMessageByName(protoName(message + "RequestProto"))
	reply, replyErr := protoregistry.GlobalTypes.FindMessageByName(protoName(message + "ResponseProto"))
	if !found || requestErr != nil || replyErr != nil {
		return nil, fmt.Errorf("the HDFS library cannot send %s: %w", method, errors.ErrUnsupported)
	}
	sent := request.New()
	for name, value := range fields {
		sent.Set(sent.Descriptor().Fields().ByName(protoreflect.Name(name)), protoreflect.ValueOf(value))
	}
	received := reply.New()
	err := connection.Execute(method, sent.Interface(), received.Interface())
	return received, translate(err)
}

func protoName(message string) protoreflect.FullName {
	return protoreflect.FullName("hadoop.hdfs." + message)
}

type nameNodeConnection interface {
	Execute(method string, request, reply proto.Message) error
}

func connectionOf(client *hdfs.Client) (nameNodeConnection, bool) {
	field := reflect.ValueOf(client).Elem().FieldByName("namenode")
	if field.Kind() != reflect.Pointer {
		return nil, false
	}
	connection, ok := reflect.NewAt(field.Type().Elem(), field.UnsafePointer()).Interface().(nameNodeConnection)
	return connection, ok
}
