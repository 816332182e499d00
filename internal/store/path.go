package store

import (
	"path"
	"strings"
)

// Join appends names to dir. Unlike path.Join it keeps a URL's double slash.
func Join(dir string, names ...string) string {
	return strings.TrimSuffix(dir, "/") + "/" + strings.Join(names, "/")
}

// Split returns the folder and the name of a path. The name of a disk's root or of a bucket is empty.
func Split(p string) (dir, name string) {
	scheme, _, key := ParseURL(p)
	slash := strings.LastIndexByte(p, '/')
	switch {
	case key == "" || slash < 0:
		return p, ""
	case slash == 0 && scheme == "":
		return "/", p[1:]
	}
	return p[:slash], p[slash+1:]
}

// ParseURL cuts scheme://host/key into its parts. A local path is all key.
func ParseURL(p string) (scheme, host, key string) {
	if strings.HasPrefix(p, "/") {
		return "", "", p
	}
	scheme, rest, found := strings.Cut(p, "://")
	if !found {
		return "", "", p
	}
	host, key, _ = strings.Cut(rest, "/")
	return strings.ToLower(scheme), host, key
}

// LocalPath returns the path that a file: URL names, and any other path unchanged.
func LocalPath(p string) string {
	rest, found := strings.CutPrefix(p, "file:")
	if !found {
		return p
	}
	for _, authority := range []string{"//localhost/", "///"} {
		if after, found := strings.CutPrefix(rest, authority); found {
			rest = "/" + after
			break
		}
	}
	if len(rest) > 2 && rest[0] == '/' && rest[2] == ':' {
		return rest[1:] // A Windows drive.
	}
	return rest
}

// Canonical spells a path so that the names of one object compare equal:
// s3a and s3, wasbs and abfss, file:///a/./b and /a/b. Stores accept both spellings.
func Canonical(p string) string {
	p = LocalPath(p)
	scheme, host, key := ParseURL(p)
	switch scheme {
	case "":
		return path.Clean(p)
	case "s3a", "s3n":
		scheme = "s3"
	case "gcs":
		scheme = "gs"
	case "abfs", "wasb", "wasbs", "abfss", "az", "azure":
		scheme = "abfss"
		host = strings.Replace(host, ".blob.", ".dfs.", 1)
	}
	return strings.TrimSuffix(scheme+"://"+host+"/"+key, "/")
}
