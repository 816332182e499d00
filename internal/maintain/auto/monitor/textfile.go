package monitor

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
)

// WriteMetrics replaces a file, in one step, with the service's metrics in Prometheus's text format.
func WriteMetrics(path string, service Service) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{service})
	if err := prometheus.WriteToTextfile(path, registry); err != nil {
		return fmt.Errorf("cannot write the metrics: %w; give --metrics-file a file in a folder that you can write to", err)
	}
	return nil
}
