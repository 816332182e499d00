package eventlog

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
)

// Write is one query that wrote rows.
type Write struct {
	Execution   int64  `json:"execution"`
	Description string `json:"description"`
	// Target is the path or table, where the plan names it.
	Target string `json:"target,omitempty"`
	// Query is the id of the streaming query.
	Query string `json:"query,omitempty"`
	// Files is 0 where the plan does not count them.
	Files        int64 `json:"files,omitempty"`
	Rows         int64 `json:"rows"`
	Bytes        int64 `json:"bytes"`
	ShuffleBytes int64 `json:"shuffle_bytes"`
	// Coalesced says whether AQE merged the partitions of the last shuffle.
	Coalesced bool `json:"coalesced"`
	// Partitions is how many that shuffle had, or 0 if there was none.
	Partitions int64 `json:"from"`
	Tasks      int64 `json:"to"`
	// Setting is the setting or call that stopped coalescing, or kept it from going further.
	Setting string `json:"setting"`
	Reason  string `json:"reason"`
	// Fine says that fewer tasks would not improve the write.
	Fine bool `json:"fine"`

	started, ended time.Time
}

// node is one operator of a physical plan.
type node struct {
	Name     string            `json:"nodeName"`
	Text     string            `json:"simpleString"`
	Children []*node           `json:"children"`
	Metadata map[string]string `json:"metadata"`
	Metrics  []struct {
		Name string `json:"name"`
		ID   int64  `json:"accumulatorId"`
	} `json:"metrics"`
}

// pathToShuffle returns the operators from the top down to the nearest shuffle, or nil.
func (n *node) pathToShuffle() []*node {
	switch {
	case n == nil || strings.HasPrefix(n.Name, "Broadcast") && !strings.HasSuffix(n.Name, "Join") ||
		strings.Contains(n.Name, "Subquery"):
		return nil
	case n.Name == "Exchange" || n.Name == "DeltaOptimizedWriter":
		return []*node{n}
	}
	for _, child := range n.Children {
		if below := child.pathToShuffle(); below != nil {
			return append([]*node{n}, below...)
		}
	}
	return nil
}

var (
	// An exchange reads "Exchange hashpartitioning(day#1, 200), ORIGIN", and then its own advisory size if it has one.
	exchangePattern = lazyregexp.New(`(?:(\d+)\)|SinglePartition), ([A-Z_]+)(?:, (\d+))?(?:, \[[^\]]*\])?$`)
	targetPattern   = lazyregexp.New(`(?:InsertIntoHadoopFsRelationCommand |\(table=)([^,]+),`)
	literalPattern  = lazyregexp.New(`['"].*`)
	passwordPattern = lazyregexp.New(`://[^/@]*:[^@]*@`)
)

func (x *execution) explain() {
	x.readTarget(x.plan)
	// A query's text can hold secrets in its literals.
	x.Description = literalPattern.ReplaceAllString(passwordPattern.ReplaceAllString(x.Description, "://"), "...")
	x.Setting, x.Reason = x.verdict(x.plan.pathToShuffle())
}

// readTarget follows the plan down to the operator that writes.
func (x *execution) readTarget(n *node) {
	for _, metric := range n.Metrics {
		if metric.Name == "number of written files" || metric.Name == "number of added data files" {
			x.Files = x.metrics[metric.ID]
		}
	}
	if match := targetPattern.FindStringSubmatch(n.Text); match != nil {
		x.Target = passwordPattern.ReplaceAllString(match[1], "://")
	} else if len(n.Children) > 0 && n.Children[0] != nil {
		x.readTarget(n.Children[0])
	}
}

func (x *execution) verdict(path []*node) (setting, reason string) {
	if path == nil {
		return "", "no shuffle comes before the write, so AQE has nothing to coalesce; add a REBALANCE hint"
	}
	above := map[string]string{}
	for _, n := range path {
		above[n.Name] = n.Text
	}
	if _, optimized := above["DeltaOptimizedWriter"]; optimized {
		return sparkmodel.OptimizeWrite, "Delta's optimized write chose the tasks, in place of AQE"
	}
	origin, advisory := x.readExchange(path[len(path)-1].Text)
	x.Coalesced = strings.Contains(above["AQEShuffleRead"]+above["CustomShuffleReader"], "coalesced")
	if advisory > 0 {
		x.settings.AdvisorySize = advisory
	}
	model := x.settings.Coalesce(x.Partitions, x.ShuffleBytes)
	if advisory > 0 && model.Setting == sparkmodel.AdvisorySize {
		model.Setting = "the table's advisory partition size"
	}
	_, narrowed := above["Coalesce"]
	_, cached := above["InMemoryTableScan"]
	switch {
	case narrowed:
		return "coalesce(n)", "the job sets the number of tasks itself"
	case x.Coalesced:
		return model.Setting, model.Reason
	case x.Partitions == 1:
		return "", "the shuffle has one partition already"
	case origin == "REPARTITION_BY_NUM":
		return "repartition(n)", "AQE keeps a count that the job states; leave the number out, or use a REBALANCE hint"
	case origin == "REQUIRED_BY_STATEFUL_OPERATOR":
		return sparkmodel.ShufflePartitions,
			"a stateful stream keeps the count that its checkpoint began with; repartition before the write"
	case x.Query != "" && !x.settings.Adaptive:
		return sparkmodel.Adaptive, "AQE is off in this streaming query; repartition before the write"
	case model.Target == 0:
		return model.Setting, model.Reason
	case cached:
		return "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning", "the shuffle is inside a cached plan"
	case strings.Contains(above["AQEShuffleRead"], "local"):
		return "spark.sql.adaptive.localShuffleReader.enabled", "each task read one map task's output in place of a shuffle"
	case model.To < x.Partitions/2:
		return "", "no setting forbids it, but the plan needs its partitions kept; add a REBALANCE hint"
	}
	return model.Setting, fmt.Sprintf("%s, and at %s each no two fit in one",
		model.Reason, units.FormatSize(x.ShuffleBytes/x.Partitions))
}

// readExchange sets Partitions, and returns why Spark shuffles and the size that the exchange asks for.
func (x *execution) readExchange(text string) (origin string, advisory int64) {
	x.Partitions = x.settings.InitialTasks()
	match := exchangePattern.FindStringSubmatch(text)
	if match == nil {
		return "", 0
	}
	count, _ := strconv.ParseInt(match[1], 10, 32)
	advisory, _ = strconv.ParseInt(match[3], 10, 48)
	x.Partitions = cmp.Or(count, 1)
	return match[2], advisory
}
