package hdfs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/desilt/desilt/internal/store/object"
)

// The tests in tests/stores run the conformance suite on a real cluster. These need none.

func configured(t *testing.T, properties ...string) object.Settings {
	text := "<configuration>"
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		text += "<property><name>" + name + "</name><value>" + value + "</value></property>"
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(text+"</configuration>"), 0o600); err != nil {
		t.Fatal(err)
	}
	return object.Settings{"hadoop_conf_dir": dir}
}

func TestTheLibrarysConnectionCanBeBorrowed(t *testing.T) {
	if _, found := connectionOf(&hdfs.Client{}); !found {
		t.Fatal("the library has moved its connection, so commits cannot be made")
	}
}

func TestTheLibraryHasTheMessagesThatAreSentOnItsConnection(t *testing.T) {
	for message, fields := range map[string][]protoreflect.Name{
		"Rename2RequestProto":       {"src", "dst", "overwriteDest"},
		"Rename2ResponseProto":      nil,
		"IsFileClosedRequestProto":  {"src"},
		"IsFileClosedResponseProto": {"result"},
	} {
		found, err := protoregistry.GlobalTypes.FindMessageByName(protoName(message))
		if err != nil {
			t.Fatalf("the library no longer has %s: %v", message, err)
		}
		for _, field := range fields {
			if found.Descriptor().Fields().ByName(field) == nil {
				t.Errorf("the library's %s no longer has %s", message, field)
			}
		}
	}
}

func TestAnAuthorityIsANameServiceOrAHost(t *testing.T) {
	settings := configured(t, "fs.defaultFS=hdfs://lake/", "dfs.nameservices=lake", "dfs.ha.namenodes.lake=a,b",
		"dfs.namenode.rpc-address.lake.a=a.invalid:1", "dfs.namenode.rpc-address.lake.b=b.invalid:2")
	for authority, want := range map[string][]string{
		"lake":        {"a.invalid:1", "b.invalid:2"},
		"c.invalid":   {"c.invalid:8020"},
		"c.invalid:9": {"c.invalid:9"},
	} {
		cluster, err := Open(authority, settings)
		if err != nil || !slices.Equal(cluster.addresses, want) {
			t.Errorf("%s: got %v, %v", authority, cluster, err)
		}
	}
	if authority, err := DefaultAuthority(settings); authority != "lake" {
		t.Errorf("the default is %q, %v", authority, err)
	}
}

func TestAMissingTicketSaysToRunKinit(t *testing.T) {
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
	settings := configured(t, "hadoop.security.authentication=kerberos")
	settings["krb5_config"] = os.DevNull
	settings["krb5ccname"] = "FILE:" + filepath.Join(t.TempDir(), "none")
	cluster, err := Open("node.invalid", settings)
	if err != nil {
		t.Fatal(err)
	}
	_, err = cluster.clientOptions()
	if !errors.Is(err, object.ErrCredentials) || errors.Is(err, os.ErrNotExist) ||
		!strings.Contains(err.Error(), "kinit") {
		t.Fatal(err)
	}
}
