package desilt_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/maintain/auto"
	"github.com/desilt/desilt/internal/parquet/codec"
)

func TestPublicResultsHaveEveryInternalField(t *testing.T) {
	if err := mirror.Check(); err != nil {
		t.Error(err)
	}
}

func TestNoInternalTypeLeaksOut(t *testing.T) {
	scope := compiledPackage(t).Scope()
	if scope.Lookup("CompactResult") == nil {
		t.Fatal("the package's types were not loaded")
	}
	for _, name := range scope.Names() {
		object := scope.Lookup(name)
		if !object.Exported() {
			continue
		}
		for where, shown := range shownTypes(object) {
			if spelled := types.TypeString(types.Unalias(shown), nil); strings.Contains(spelled, "/internal/") {
				t.Errorf("%s shows %s", where, spelled)
			}
		}
	}
}

// compiledPackage loads the public package as a program that imports it sees it.
func compiledPackage(t *testing.T) *types.Package {
	exportFile, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	open := func(string) (io.ReadCloser, error) { return os.Open(strings.TrimSpace(string(exportFile))) }
	compiled, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import("github.com/desilt/desilt")
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// shownTypes returns the types that a declaration shows: its own, and those of its fields and methods.
func shownTypes(object types.Object) map[string]types.Type {
	shown := map[string]types.Type{object.Name(): object.Type()}
	if _, isType := object.(*types.TypeName); !isType {
		return shown
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			shown[object.Name()+"."+method.Obj().Name()] = method.Type()
		}
	}
	structure, isStruct := object.Type().Underlying().(*types.Struct)
	if !isStruct {
		shown["the definition of "+object.Name()] = object.Type().Underlying()
		return shown
	}
	for field := range structure.Fields() {
		if field.Exported() || field.Embedded() {
			shown[object.Name()+"."+field.Name()] = field.Type()
		}
	}
	return shown
}

func TestConstantsAreSpelledAsResultsSpellThem(t *testing.T) {
	sameSpelling(t, map[desilt.Action]auto.Action{
		desilt.ActionCompact:    auto.Compact,
		desilt.ActionCluster:    auto.Cluster,
		desilt.ActionCheckpoint: auto.Checkpoint,
		desilt.ActionAnalyze:    auto.Analyze,
		desilt.ActionVacuum:     auto.Vacuum,
		desilt.ActionWatch:      auto.Watch,
	})
	sameSpelling(t, map[desilt.Outcome]auto.Outcome{
		desilt.OutcomeDone:     auto.Done,
		desilt.OutcomePlanned:  auto.Planned,
		desilt.OutcomeNeedless: auto.Needless,
		desilt.OutcomeWaiting:  auto.Waiting,
		desilt.OutcomeHeld:     auto.Held,
		desilt.OutcomeDeferred: auto.Deferred,
		desilt.OutcomeSkipped:  auto.Skipped,
		desilt.OutcomeLost:     auto.Lost,
		desilt.OutcomeRefused:  auto.Refused,
		desilt.OutcomeFailed:   auto.Failed,
	})
	sameSpelling(t, map[desilt.CauseKind]causes.Kind{
		desilt.CauseFrequentCommits:  causes.FrequentCommits,
		desilt.CauseShuffleFanout:    causes.ShuffleFanout,
		desilt.CauseSkew:             causes.Skew,
		desilt.CauseOverPartitioning: causes.OverPartitioning,
		desilt.CauseSmallMerges:      causes.SmallMerges,
		desilt.CauseTrickleInserts:   causes.TrickleInserts,
		desilt.CauseLandingZone:      causes.LandingZone,
	})
	sameSpelling(t, map[desilt.Verdict]string{
		desilt.VerdictHealthy:   causes.Healthy,
		desilt.VerdictExplained: causes.Explained,
		desilt.VerdictUnclear:   causes.Unclear,
	})
	sameSpelling(t, map[desilt.AlertKind]string{
		desilt.AlertSmallFiles:            health.SmallAverage,
		desilt.AlertCrowdedPartition:      health.CrowdedPartition,
		desilt.AlertSmallPartitionedTable: health.SmallPartitioned,
		desilt.AlertDirectLakeLimit:       health.OverDirectLake,
	})
}

func sameSpelling[Public, Internal ~string](t *testing.T, pairs map[Public]Internal) {
	t.Helper()
	for public, internal := range pairs {
		if string(public) != string(internal) {
			t.Errorf("the %T %q is spelled %q in results", public, public, internal)
		}
	}
}

func TestEveryCodecConstantIsAccepted(t *testing.T) {
	for _, name := range []desilt.Codec{
		desilt.CodecSnappy, desilt.CodecZstd, desilt.CodecGzip, desilt.CodecLZ4,
		desilt.CodecLZ4Raw, desilt.CodecBrotli, desilt.CodecUncompressed,
	} {
		if _, err := codec.Parse(string(name)); err != nil {
			t.Error(err)
		}
	}
}
