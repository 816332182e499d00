package survey

import (
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/table"
)

// adviseIngest rewrites the report of a landing zone, which compaction cannot help, and returns how to load it.
func (s *surveyor) adviseIngest(zone table.LandingZone, report *health.Report) causes.Offer {
	report.Compaction = health.Compaction{FilesAfter: report.Files}
	report.Reads.After = report.Reads.Now
	for i := range report.Partitions {
		partition := &report.Partitions[i]
		partition.Compaction = health.Compaction{FilesAfter: partition.Files}
	}
	offer := causes.Offer{Table: s.table.Name()}
	for _, glob := range zone.Strays() {
		offer.Access = append(offer.Access, "--exclude="+glob)
	}
	offer.Access = append(offer.Access, s.Commands.Access...)
	report.Ingest = offer.Command("ingest", causes.TableFor(zone.Info().Location))
	return offer
}
