package delta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

const checkpointing table.Operation = "checkpoint"

const elsewhere = "the table's folder is not the authority on its commits"

// Collations need no work: minValues and maxValues are in binary order whatever a
// column's collation, and Desilt writes no statsWithCollation.
var supportedFeatures = []string{
	"allowColumnDefaults", "appendOnly", "changeDataFeed", "checkConstraints", "checkpointProtection",
	"clustering", "collations", "collations-preview", "columnMapping", "deletionVectors",
	"domainMetadata", "generatedColumns", "geospatial", "geospatial-dev",
	"identityColumns", "inCommitTimestamp", "invariants", "materializePartitionColumns", "rowTracking",
	"timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck",
	"variantShredding", "variantShredding-preview", "variantType", "variantType-preview",
}

// refusedFeatures gives the reason, by the start of a feature's name.
var refusedFeatures = map[string]string{
	"iceberg":            "its files must follow Iceberg's rules, for metadata that is derived from the log",
	"catalogManaged":     elsewhere,
	"catalogOwned":       elsewhere,
	"coordinatedCommits": elsewhere,
	"redirect":           elsewhere,
}

// Permit implements table.Snapshot.
func (s *snapshot) Permit(ctx context.Context, operation table.Operation) error {
	if err := s.gate(operation); err != nil {
		return failure.Refusef("cannot %s %s: %w; use the engine that writes the table",
			spellOperation(operation), s.table.Name(), err)
	}
	if err := s.table.judge.Permit(ctx, s.claim(), operation); err != nil {
		return fmt.Errorf("cannot %s %s: %w", spellOperation(operation), s.table.Name(), err)
	}
	commits := operation != table.Vacuum && operation != checkpointing
	if guard := s.table.options.Guard; guard != nil && commits && s.version >= 0 {
		return guard(ctx, s)
	}
	return nil
}

func (s *snapshot) claim() ownership.Claim {
	t := s.table
	claim := ownership.Claim{
		Layout: ownership.Delta, Store: t.store, Location: t.location, Properties: s.metadata.Configuration,
		Registration: t.options.Registration,
	}
	if s.version >= 0 {
		return claim
	}
	claim.Leftover = func(path string) bool { return strings.HasPrefix(path, t.logPath("")) }
	claim.Outdated = func(ctx context.Context) (bool, error) {
		_, err := t.refresh(ctx)
		if isMissingTable(err) {
			return false, nil
		}
		return true, err
	}
	return claim
}

func spellOperation(operation table.Operation) string {
	if operation == table.Append {
		return "append to"
	}
	return string(operation)
}

// gate is the one place that decides what the table's features permit.
func (s *snapshot) gate(operation table.Operation) error {
	checks := []func() error{s.checkProtocol, s.checkFeatures, s.checkProperties}
	if operation == table.Compact || operation == table.Append || operation == table.Analyze {
		checks = append(checks, s.checkTypes, s.checkRowTracking, s.checkClustering)
	}
	if operation == table.Append {
		checks = append(checks, s.checkRowRules)
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (d *definition) checkProtocol() error {
	reader := d.protocol.MinReaderVersion
	writer := d.protocol.MinWriterVersion
	if reader < 1 || reader > 3 || writer < 1 || writer > 7 || reader == 3 && writer != 7 {
		return fmt.Errorf("its protocol (reader version %d, writer version %d) is invalid or newer than Desilt",
			reader, writer)
	}
	return nil
}

func (d *definition) checkFeatures() error {
	var reasons []string
	for _, feature := range d.features {
		if slices.Contains(supportedFeatures, feature) || d.dormant(feature) {
			continue
		}
		reason := "Desilt does not support it"
		for prefix, known := range refusedFeatures {
			if strings.HasPrefix(feature, prefix) {
				reason = known
			}
		}
		reasons = append(reasons, fmt.Sprintf("it has the table feature %s, and %s", feature, reason))
	}
	if reasons != nil {
		return errors.New(strings.Join(reasons, "; "))
	}
	return nil
}

// icebergSwitches names the property without which each feature asks nothing of writers.
var icebergSwitches = map[string]string{
	"icebergCompatV1":       "delta.enableIcebergCompatV1",
	"icebergCompatV2":       "delta.enableIcebergCompatV2",
	"icebergCompatV3":       "delta.enableIcebergCompatV3",
	"icebergWriterCompatV1": "delta.enableIcebergWriterCompatV1",
	"icebergWriterCompatV3": "delta.enableIcebergWriterCompatV3",
}

// dormant reports whether a feature is listed but not enabled.
func (d *definition) dormant(feature string) bool {
	property, known := icebergSwitches[feature]
	return known && !d.enabled(property)
}

func (d *definition) checkProperties() error {
	mode := strings.ToLower(d.property(mappingProperty))
	switch {
	case !strings.EqualFold(d.metadata.Format.Provider, "parquet"):
		return fmt.Errorf("its data files have the format %q, not Parquet", d.metadata.Format.Provider)
	case !slices.Contains([]string{"", "none", "name", "id"}, mode):
		return fmt.Errorf("its column mapping mode %q is unknown", mode)
	case d.mapping == "" && (mode == "name" || mode == "id"):
		return fmt.Errorf("it sets %s without the columnMapping feature, so engines disagree on its columns",
			mappingProperty)
	}
	return nil
}

func (s *snapshot) checkClustering() error {
	_, err := s.clustering()
	return err
}

func (s *snapshot) checkRowTracking() error {
	if s.preservesRowIDs() && (s.property(rowIDProperty) == "" || s.property(rowVersionProperty) == "") {
		return errors.New("rowTracking is enabled, but the table does not name the columns that hold row ids")
	}
	_, err := s.highestRowID()
	return err
}

// checkRowRules refuses rules for new rows that only a SQL engine can apply.
func (d *definition) checkRowRules() error {
	const expiry = "delta.setTransactionRetentionDuration"
	if d.property(expiry) != "" {
		return fmt.Errorf("it sets %s, so the record of what was loaded would expire and rows would be loaded twice",
			expiry)
	}
	for _, key := range slices.Sorted(maps.Keys(d.metadata.Configuration)) {
		if strings.HasPrefix(strings.ToLower(key), "delta.constraints.") {
			return fmt.Errorf("it has the CHECK constraint %s (checkConstraints), which Desilt cannot evaluate", key)
		}
	}
	rules := []struct{ key, problem string }{
		{"delta.invariants", "has an invariant (invariants)"},
		{generationKey, "is generated (generatedColumns)"},
		{"delta.identity.start", "is an identity column (identityColumns)"},
	}
	if schema.Any(d.fields, (*schema.Field).Spatial) {
		return errors.New("it has a geometry or geography column (geospatial), whose values Desilt cannot check")
	}
	for _, column := range d.columns {
		if limited, found := column.metadata[charTypeKey].(string); found && !charType.MatchString(limited) {
			return fmt.Errorf("the column %s limits the length of nested strings (%s), which Desilt cannot check",
				column.name(), limited)
		}
		_, computable := d.generatedColumn(&column, nil)
		for _, rule := range rules {
			evaluated := computable && rule.key == generationKey
			if _, found := column.metadata[rule.key]; found && !evaluated {
				return fmt.Errorf("the column %s %s, which Desilt cannot evaluate", column.name(), rule.problem)
			}
		}
	}
	return nil
}
