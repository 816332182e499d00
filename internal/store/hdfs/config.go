package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	kerberos "github.com/jcmturner/gokrb5/v8/client"
	kerberosconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

const (
	defaultPort = "8020"
	dialTimeout = 10 * time.Second
	// replyTimeout bounds the wait for a name node's reply, and for one read or write on a data node.
	replyTimeout = 2 * time.Minute
)

// Vocabulary sorts the settings that are meant for HDFS.
var Vocabulary = object.Vocabulary{
	Own: []string{"hdfs.*", "hadoop_*"},
	Known: []string{
		"hdfs.user", "hdfs.kerberos_ticket", "hadoop_conf_dir", "hadoop_user_name", "hadoop_token_file_location",
	},
}

// ownSetting passes over what a catalog's server supplied, which must not choose whom we act as.
func ownSetting(settings object.Settings, names ...string) string {
	if settings.Offered(names...) {
		settings = nil
	}
	return settings.Get(names...)
}

func loadConf(settings object.Settings) (hadoopconf.HadoopConf, error) {
	load := hadoopconf.LoadFromEnvironment
	if dir := ownSetting(settings, "HADOOP_CONF_DIR"); dir != "" {
		load = func() (hadoopconf.HadoopConf, error) { return hadoopconf.Load(dir) }
	}
	conf, err := load()
	if err != nil {
		return nil, failure.Usagef("Hadoop's configuration cannot be read; check HADOOP_CONF_DIR (%w)", err)
	}
	return conf, nil
}

// DefaultAuthority returns the name service or name node that hdfs:/// stands for.
func DefaultAuthority(settings object.Settings) (string, error) {
	conf, err := loadConf(settings)
	if err != nil {
		return "", err
	}
	scheme, authority, _ := store.ParseURL(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"]))
	if scheme != "hdfs" || authority == "" {
		return "", failure.Usagef("the location has no name node, and fs.defaultFS names none; " +
			"use hdfs://HOST:PORT/, or set HADOOP_CONF_DIR")
	}
	return authority, nil
}

// nameNodes returns the addresses of a name service, or of one host.
func nameNodes(conf hadoopconf.HadoopConf, authority string) []string {
	if addresses := conf.NamenodesForNameservice(authority); addresses != nil {
		return addresses
	}
	if _, _, err := net.SplitHostPort(authority); err != nil {
		return []string{authority + ":" + defaultPort}
	}
	return []string{authority}
}

func umask(conf hadoopconf.HadoopConf) (fs.FileMode, error) {
	const property = "fs.permissions.umask-mode"
	mask, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(conf[property]), "022"), 8, 9)
	if err != nil {
		return 0, failure.Refusef("%s is %q; write it in octal, such as 027", property, conf[property])
	}
	return fs.FileMode(mask), nil
}

// clientOptions reads the credentials anew, so that a new connection gets a renewed ticket.
func (c *Cluster) clientOptions() (hdfs.ClientOptions, error) {
	options := hdfs.ClientOptionsFromConf(c.conf)
	options.Addresses = c.addresses
	options.NamenodeDialFunc = (&net.Dialer{Timeout: dialTimeout}).DialContext
	options.DatanodeDialFunc = options.NamenodeDialFunc
	options.NamenodeReadTimeout = replyTimeout
	options.NamenodeWriteTimeout = replyTimeout
	options.DatanodeRecovery = true
	var err error
	tokenFile := ownSetting(c.settings, "HADOOP_TOKEN_FILE_LOCATION")
	switch {
	case options.KerberosClient == nil:
		options.User, err = userName(c.settings)
	case tokenFile != "":
		options.Token, err = hdfs.LoadDelegationTokenFile(tokenFile)
	default:
		options.KerberosClient, err = kerberosClient(c.settings)
	}
	if err != nil {
		// A missing ticket must not pass for a missing file of the table.
		return options, object.NoCredentials(errors.New(err.Error()))
	}
	return options, nil
}

func userName(settings object.Settings) (string, error) {
	if name := ownSetting(settings, "HADOOP_USER_NAME", "hdfs.user"); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", errors.New("this process has no user name; set HADOOP_USER_NAME")
	}
	return current.Username, nil
}

func kerberosClient(settings object.Settings) (*kerberos.Client, error) {
	configFile := cmp.Or(ownSetting(settings, "KRB5_CONFIG"), "/etc/krb5.conf")
	config, err := kerberosconfig.Load(configFile)
	// The library leaves out the directives that it does not know, which is enough to use a ticket.
	if _, partly := errors.AsType[kerberosconfig.UnsupportedDirective](err); err != nil && !partly {
		return nil, fmt.Errorf("the cluster needs Kerberos, but %s cannot be read; check KRB5_CONFIG (%w)",
			configFile, err)
	}
	cacheFile := ownSetting(settings, "KRB5CCNAME", "hdfs.kerberos_ticket")
	cacheFile = cmp.Or(strings.TrimPrefix(cacheFile, "FILE:"), fmt.Sprint("/tmp/krb5cc_", os.Getuid()))
	cache, err := credentials.LoadCCache(cacheFile)
	if err != nil {
		return nil, fmt.Errorf("the cluster needs Kerberos, but there is no ticket in %s; "+
			"set KRB5CCNAME to a file and run kinit (%w)", cacheFile, err)
	}
	return kerberos.NewFromCCache(cache, config)
}
