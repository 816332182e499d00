package catalog

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/desilt/desilt/internal/base/failure"
)

const (
	configFile      = ".pyiceberg.yaml"
	defaultVariable = "pyiceberg_default_catalog"
	envPrefix       = "pyiceberg_catalog__"
)

// Config holds a catalog's properties. Nested keys are joined with dots.
type Config map[string]string

// Configured is the user's catalogs.
type Configured struct {
	// configs are by the normal spelling of a name, and names has each as it was first written.
	configs map[string]Config
	names   map[string]string
	chosen  string
}

// LoadConfigured reads the catalogs where PyIceberg does: from its file, and then from the environment.
func LoadConfigured() (*Configured, error) {
	file, err := readConfigFile()
	if err != nil {
		return nil, err
	}
	c := &Configured{configs: map[string]Config{}, names: map[string]string{}, chosen: file["default-catalog"]}
	for key, value := range file {
		inside, isCatalog := strings.CutPrefix(key, "catalog.")
		name, property, found := strings.Cut(inside, ".")
		if isCatalog && found {
			c.set(name, property, value)
		}
	}
	for _, variable := range os.Environ() {
		key, value, _ := strings.Cut(variable, "=")
		key = strings.ToLower(key)
		if key == defaultVariable {
			c.chosen = value
		}
		inside, isCatalog := strings.CutPrefix(key, envPrefix)
		name, property, found := strings.Cut(inside, "__")
		if isCatalog && found {
			c.set(name, strings.NewReplacer("__", ".", "_", "-").Replace(property), value)
		}
	}
	return c, nil
}

func (c *Configured) set(name, property, value string) {
	key := normalName(name)
	if c.configs[key] == nil {
		c.configs[key] = Config{}
		c.names[key] = name
	}
	c.configs[key][property] = value
}

// normalName allows for environment variables, which spell a dash as an underscore.
func normalName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

// Find returns a catalog's configuration, or nil.
func (c *Configured) Find(name string) Config { return c.configs[normalName(name)] }

// Default returns the name of the catalog that schema.table is in, or "" if no catalog is configured.
func (c *Configured) Default() (string, error) {
	names := slices.Sorted(maps.Values(c.names))
	switch {
	case c.chosen != "" && c.Find(c.chosen) == nil:
		return "", failure.Usagef("the default-catalog, %s, is not configured", c.chosen)
	case c.chosen != "":
		return c.chosen, nil
	case c.Find("default") != nil:
		return "default", nil
	case len(names) == 0:
		return "", nil
	case len(names) == 1:
		return names[0], nil
	}
	return "", failure.Usagef("none of the catalogs %s is the default; start the name with one, or set default-catalog",
		strings.Join(names, ", "))
}

// readConfigFile returns every key of the first file that is found.
func readConfigFile() (Config, error) {
	all := Config{}
	home, _ := os.UserHomeDir() // Without a home there is one place less to look.
	for _, dir := range []string{os.Getenv("PYICEBERG_HOME"), home, "."} {
		if dir == "" {
			continue
		}
		path := filepath.Join(dir, configFile)
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if len(text) == 0 {
			continue
		}
		var root yaml.Node
		if err := yaml.Unmarshal(text, &root); err != nil {
			return nil, failure.Usagef("%s: %v; correct the file", path, err)
		}
		for _, document := range root.Content {
			all.flatten("", document)
		}
		break
	}
	return all, nil
}

func (c Config) flatten(prefix string, node *yaml.Node) {
	switch node.Kind {
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			c.flatten(prefix+"."+strings.ToLower(node.Content[i].Value), node.Content[i+1])
		}
	case yaml.SequenceNode:
		var items []string
		for _, item := range node.Content {
			items = append(items, item.Value)
		}
		c[strings.TrimPrefix(prefix, ".")] = strings.Join(items, " ")
	default:
		c[strings.TrimPrefix(prefix, ".")] = node.Value
	}
}

// First returns the first of the properties that is set.
func (c Config) First(keys ...string) string {
	for _, key := range keys {
		if c[key] != "" {
			return c[key]
		}
	}
	return ""
}

// Enabled reports whether a property is "true".
func (c Config) Enabled(key string) bool { return strings.EqualFold(c[key], "true") }

// Merged returns the layers' properties, the later ones winning.
func Merged(layers ...map[string]string) Config {
	config := Config{}
	for _, layer := range layers {
		maps.Copy(config, layer)
	}
	return config
}
