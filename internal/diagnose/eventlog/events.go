package eventlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
)

// event has the fields that matter of every kind of event that matters.
type event struct {
	SparkProperties map[string]string `json:"Spark Properties"`
	ExecutorID      string            `json:"Executor ID"`
	Executor        struct {
		Cores int64 `json:"Total Cores"`
	} `json:"Executor Info"`
	Properties struct {
		Execution string `json:"spark.sql.execution.id"`
		Query     string `json:"sql.streaming.queryId"`
	}
	StageIDs []int64 `json:"Stage IDs"`
	Stage    stage   `json:"Stage Info"`

	Execution       int64             `json:"executionId"`
	Time            int64             `json:"time"`
	Description     string            `json:"description"`
	Plan            *node             `json:"sparkPlanInfo"`
	ModifiedConfigs map[string]string `json:"modifiedConfigs"`
	Updates         [][2]int64        `json:"accumUpdates"`
}

type stage struct {
	ID           int64  `json:"Stage ID"`
	Tasks        int64  `json:"Number of Tasks"`
	Failure      string `json:"Failure Reason"`
	Accumulables []struct {
		Name  string
		Value json.RawMessage
	}
}

func (s *stage) metric(name string) int64 {
	for _, accumulable := range s.Accumulables {
		if accumulable.Name == "internal.metrics."+name {
			// Some versions of Spark quote the number.
			value, _ := strconv.ParseFloat(strings.Trim(string(accumulable.Value), `"`), 64)
			return int64(value)
		}
	}
	return 0
}

// execution is one SQL query.
type execution struct {
	Write
	plan     *node
	settings sparkmodel.Settings
	metrics  map[int64]int64
	stages   []int64
}

// application is what the events so far have told.
type application struct {
	// onQuery, if set, is given the plan of each query.
	onQuery    func(plan *node)
	started    bool
	properties map[string]string
	cores      map[string]int64
	running    map[int64]*execution
	byStage    map[int64]*execution
	finished   []Write
	// decoder is reused for each line.
	decoder jsontext.Decoder
}

func newApplication() *application {
	return &application{cores: map[string]int64{}, running: map[int64]*execution{}, byStage: map[int64]*execution{}}
}

var handlers = map[string]func(*application, *event){
	"EnvironmentUpdate":          func(a *application, e *event) { a.properties = e.SparkProperties },
	"ExecutorAdded":              func(a *application, e *event) { a.cores[e.ExecutorID] = e.Executor.Cores },
	"ExecutorRemoved":            func(a *application, e *event) { delete(a.cores, e.ExecutorID) },
	"SQLExecutionStart":          (*application).startExecution,
	"SQLAdaptiveExecutionUpdate": (*application).updateExecution,
	"DriverAccumUpdates":         (*application).updateExecution,
	"JobStart":                   (*application).startJob,
	"StageCompleted":             (*application).completeStage,
	"SQLExecutionEnd":            (*application).endExecution,
}

// observe decodes only the events that matter. Most of a log is about single tasks.
func (a *application) observe(line []byte) error {
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	name := a.eventName(line)
	if name == "" {
		return errors.New("it has no Event field")
	}
	a.started = true
	_, kind, _ := strings.Cut(name, "SparkListener")
	handle := handlers[kind]
	if handle == nil {
		return nil
	}
	var e event
	if err := json.Unmarshal(line, &e); err != nil {
		return err
	}
	handle(a, &e)
	return nil
}

// eventName reads a line only as far as its Event member, which Spark writes first. It returns "" if there is none.
func (a *application) eventName(line []byte) string {
	d := &a.decoder
	d.Reset(bytes.NewBuffer(line), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if start, err := d.ReadToken(); err != nil || start.Kind() != '{' {
		return ""
	}
	for {
		member, err := d.ReadToken()
		if err != nil || member.Kind() != '"' {
			return ""
		}
		if member.String() == "Event" {
			break
		}
		if d.SkipValue() != nil {
			return ""
		}
	}
	name, err := d.ReadToken()
	if err != nil || name.Kind() != '"' {
		return ""
	}
	return name.String()
}

func (a *application) startExecution(e *event) {
	if a.onQuery != nil {
		a.onQuery(e.Plan)
	}
	settings := sparkmodel.Defaults()
	// A value that only a vendor's Spark takes, such as "auto", leaves the default.
	_, _ = settings.Apply(a.properties)
	_, _ = settings.Apply(e.ModifiedConfigs)
	a.running[e.Execution] = &execution{
		Write: Write{Execution: e.Execution, Description: strings.Join(strings.Fields(e.Description), " ")},
		plan:  e.Plan, settings: settings, metrics: map[int64]int64{},
	}
	a.running[e.Execution].started = time.UnixMilli(e.Time)
}

func (a *application) endExecution(e *event) {
	if x := a.running[e.Execution]; x != nil {
		x.ended = time.UnixMilli(e.Time)
	}
	a.finish(e.Execution)
}

func (a *application) updateExecution(e *event) {
	if x := a.running[e.Execution]; x != nil {
		x.plan = cmp.Or(e.Plan, x.plan)
		for _, update := range e.Updates {
			x.metrics[update[0]] = update[1]
		}
	}
}

func (a *application) startJob(e *event) {
	id, err := strconv.ParseInt(e.Properties.Execution, 10, 64)
	x := a.running[id]
	if err != nil || x == nil {
		return
	}
	x.Query = e.Properties.Query
	x.stages = append(x.stages, e.StageIDs...)
	for _, stage := range e.StageIDs {
		a.byStage[stage] = x
	}
	if a.properties[sparkmodel.DefaultParallelism] == "" {
		x.settings.DefaultParallelism = 0
		for _, cores := range a.cores {
			x.settings.DefaultParallelism += cores
		}
	}
}

// completeStage knows a write by its output, since Delta's plans have no node for one.
func (a *application) completeStage(e *event) {
	rows := e.Stage.metric("output.recordsWritten")
	x := a.byStage[e.Stage.ID]
	if x != nil && rows > 0 && e.Stage.Failure == "" {
		x.Tasks += e.Stage.Tasks
		x.Rows += rows
		x.Bytes += e.Stage.metric("output.bytesWritten")
		x.ShuffleBytes += e.Stage.metric("shuffle.read.localBytesRead") + e.Stage.metric("shuffle.read.remoteBytesRead")
	}
}

func (a *application) finish(id int64) {
	x := a.running[id]
	if x == nil {
		return
	}
	delete(a.running, id)
	for _, stage := range x.stages {
		delete(a.byStage, stage)
	}
	if x.Rows > 0 && x.plan != nil {
		x.explain()
		a.finished = append(a.finished, x.Write)
	}
}

func (a *application) writes() []Write {
	for _, id := range slices.Collect(maps.Keys(a.running)) {
		a.finish(id)
	}
	slices.SortFunc(a.finished, func(x, y Write) int { return cmp.Compare(x.Execution, y.Execution) })
	return append([]Write{}, a.finished...)
}
