package desilt

// Progress is how far one stage of a call has come. It is passed to the Progress function of the call's options.
//
// That function runs on the goroutines that do the work, so it should return quickly. Several may call it at once,
// and a report may then overtake one with a smaller Done. Reports come as files are finished, not on a timer. A call
// may make none, and its last one need not reach Total: the call's return says that the work is over. Done starts
// again when a stage is repeated, as for each batch of Ingest or each table of Auto.
type Progress struct {
	// Stage is what is being done.
	Stage Stage
	// Done and Total count files. Total is 0 while unknown.
	Done, Total int64
}

// Stage is a kind of work whose Progress is reported.
type Stage string

// The stages.
const (
	// Compacting is the stage of a rewrite. Its first report comes before any file is read.
	Compacting Stage = "compacting"
	Analyzing  Stage = "analyzing" // Analyze reads files for their statistics.
	Deleting   Stage = "deleting"  // Vacuum deletes files.
	Ingesting  Stage = "ingesting" // Ingest reads landing files.
	Measuring  Stage = "measuring" // Health counts the files of each table.
	Restoring  Stage = "restoring" // Undo puts files back.
)

// reportTo adapts a progress function, which may be nil, to the form that internal packages call.
func (s Stage) reportTo(report func(Progress)) func(done, total int64) {
	if report == nil {
		return nil
	}
	return func(done, total int64) { report(Progress{Stage: s, Done: done, Total: total}) }
}
