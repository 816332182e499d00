package catalog

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/desilt/desilt/internal/base/failure"
)

const (
	configFile = ".pyiceberg.yaml"
	envPrefix  = "pyiceberg_catalog__"
)

// Config holds a catalog's properties. Nested keys are joined with dots.
type Config map[string]string

// FindConfig returns a catalog's configuration as PyIceberg finds it, or nil.
func FindConfig(name string) (Config, error) {
	config, err := configFromFile(name)
	if err != nil {
		return nil, err
	}
	for _, variable := range os.Environ() {
		key, value, _ := strings.Cut(variable, "=")
		key, ours := strings.CutPrefix(strings.ToLower(key), envPrefix)
		if catalog, property, found := strings.Cut(key, "__"); ours && found && sameName(catalog, name) {
			config[strings.NewReplacer("__", ".", "_", "-").Replace(property)] = value
		}
	}
	if len(config) == 0 {
		return nil, nil
	}
	return config, nil
}

// sameName allows for environment variables, which spell a dash as an underscore.
func sameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
}

func configFromFile(name string) (Config, error) {
	config := Config{}
	home, _ := os.UserHomeDir() // Without a home there is one place less to look.
	for _, dir := range []string{os.Getenv("PYICEBERG_HOME"), home, "."} {
		path := filepath.Join(dir, configFile)
		text, err := os.ReadFile(path)
		if dir == "" || errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
			continue
		}
		if err != nil {
			return nil, err
		}
		var root yaml.Node
		if err := yaml.Unmarshal(text, &root); err != nil {
			return nil, failure.Usagef("%s: %v; correct the file", path, err)
		}
		all := Config{}
		for _, document := range root.Content {
			all.flatten("", document)
		}
		for key, value := range all {
			if property, ours := strings.CutPrefix(key, "catalog."+strings.ToLower(name)+"."); ours {
				config[property] = value
			}
		}
		break
	}
	return config, nil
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
