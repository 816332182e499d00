package desilt

import "github.com/desilt/desilt/internal/config"

// Access says how tables are reached. The options of every command embed it.
// Credentials come from each vendor's standard chain.
type Access struct {
	// ConfigFile overrides the search for desilt.yaml.
	ConfigFile string
}

func (a Access) config() (*config.File, error) { return config.Load(a.ConfigFile) }
