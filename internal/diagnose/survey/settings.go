package survey

import (
	"github.com/desilt/desilt/internal/base/config"
	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
)

// Settings are the health section of the configuration file.
type Settings struct {
	health.Thresholds `yaml:",inline"`
	Capacity          string
	Cores             int64
	Spark             map[string]string
}

// LoadSettings reads the section over the defaults.
func LoadSettings(file *config.File) (*Settings, error) {
	settings := &Settings{Thresholds: health.DefaultThresholds()}
	err := file.Section("health", settings)
	if settings.Spark == nil {
		settings.Spark = map[string]string{}
	}
	return settings, err
}

// Apply checks the settings and puts them in the options.
func (s *Settings) Apply(options *Options) (err error) {
	if s.SmallFile <= 0 || s.LargeTable < 0 || s.PartitionFiles < 0 || s.PartitionedTable < 0 || options.TargetSize < 0 {
		return failure.Usagef("small-file must be above 0, and the target size and other thresholds must not be negative")
	}
	options.Thresholds = s.Thresholds
	if s.Capacity != "" {
		options.Capacity, err = health.FindCapacity(s.Capacity)
		if err != nil {
			return failure.Usagef("%w", err)
		}
	}
	options.Spark, _, err = sparkmodel.Configure(s.Cores, s.Spark)
	return err
}
