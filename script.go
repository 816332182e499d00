package desilt

import (
	"context"
	"fmt"
	"time"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/sql/statement"
)

// ScriptResult is what the statements of a script did, up to and including the first that failed.
type ScriptResult struct {
	Statements []StatementResult `json:"statements"`
}

// StatementResult is one statement of a ScriptResult.
type StatementResult struct {
	// Line is the one of the script on which the Statement starts.
	Line      int    `json:"line"`
	Statement string `json:"statement"`
	// Result is nil for USE and SET, and may be for a statement that failed.
	Result SQLResult `json:"result,omitempty"`
	// Note says so if the statement has no effect.
	Note string `json:"note,omitempty"`
}

func (*ScriptResult) sqlResult() {}

// SQL runs one maintenance statement as Spark spells it, or a script of several with semicolons between them.
// A script stops at the first statement that fails. With an error, the result is nil or says what was done.
func SQL(ctx context.Context, text string, options SQLOptions) (SQLResult, error) {
	steps, err := statement.ParseScript(text, time.Now(), isCatalog)
	if err != nil {
		return nil, err
	}
	if len(steps) == 1 && steps[0].Action != nil {
		return runStatement(ctx, steps[0].Statement, options)
	}
	script := &ScriptResult{}
	for _, step := range steps {
		done := StatementResult{Line: step.Line, Statement: step.Text, Note: step.Note}
		if step.Action != nil {
			done.Result, err = runStatement(ctx, step.Statement, options)
		}
		script.Statements = append(script.Statements, done)
		if err != nil {
			return script, fmt.Errorf("line %d: %w", step.Line, err)
		}
	}
	return script, nil
}

// isCatalog leaves a fault in the configuration to be reported when a table is opened.
func isCatalog(name string) bool {
	configured, err := catalog.LoadConfigured()
	return err == nil && configured.Find(name) != nil
}
