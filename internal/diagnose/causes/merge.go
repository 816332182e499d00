package causes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/schema"
)

const mergedColumn = "(?:\\w+\\.)?[`\"]?([^`\"#=()]+?)[`\"]?(?:#\\d+L?)?"

var (
	// keyEquality matches one term of a merge's condition, as Spark (id#7L = id#9L) or delta-rs (t.id = s.id) logs it.
	keyEquality = regexp.MustCompile(`^[( ]*` + mergedColumn + ` = ` + mergedColumn + `[) ]*$`)
	conjunction = regexp.MustCompile(`(?i) AND `)
)

// upsertKeys returns the key columns of a merge that only updates matching rows and inserts the rest.
// For any other, it returns nil: code made up for it would change what the job does.
func upsertKeys(parameters map[string]string, fields []schema.Field) []string {
	isOnly := func(name, action string) bool {
		return strings.ReplaceAll(parameters[name], " ", "") == `[{"actionType":"`+action+`"}]`
	}
	if !isOnly("matchedPredicates", "update") || !isOnly("notMatchedPredicates", "insert") ||
		cmp.Or(parameters["notMatchedBySourcePredicates"], "[]") != "[]" {
		return nil
	}
	condition := cmp.Or(parameters["mergePredicate"], parameters["predicate"])
	var terms []string
	if err := json.Unmarshal([]byte(condition), &terms); err == nil {
		condition = strings.Join(terms, " AND ")
	}
	var keys []string
	for _, term := range conjunction.Split(condition, -1) {
		match := keyEquality.FindStringSubmatch(term)
		if match == nil || match[1] != match[2] {
			return nil
		}
		field := schema.Find(fields, match[1:2])
		if field == nil {
			return nil
		}
		keys = append(keys, field.Name)
	}
	return keys
}

func (j *job) forSmallMerges() []Remedy {
	b := j.batch(j.slower(15 * time.Minute))
	switch {
	case j.engine == spark:
		optimized := slices.DeleteFunc(j.optimizedWrite(), j.savesNothing)
		return slices.Concat([]Remedy{j.sparkMerge(b)}, optimized, j.autoCompaction(), []Remedy{j.betweenMerges()})
	case j.engine == deltaRS && j.keys != nil:
		return []Remedy{j.deltaRSMerge(b), j.upkeep(), j.betweenMerges()}
	}
	return []Remedy{j.upkeep(), j.betweenMerges()}
}

const ownClauses = "If the job sets only some columns, keep its own clauses."

func (j *job) sparkMerge(b batch) Remedy {
	tradeOff := "df must hold only the newest change for each key. In foreachBatch, lengthen the stream's trigger."
	if !j.has(j.dialect.mergeOnRead) && j.dialect.mergeOnRead.name != "" {
		tradeOff += fmt.Sprintf(" With %s, a merge also leaves unchanged rows where they are.", j.dialect.mergeOnRead)
	}
	var lines, statements []string
	if j.mayOptimize() {
		lines = append(lines, j.dialect.optimize.python())
		statements = append(statements, j.dialect.optimize.sql())
	}
	merge := fmt.Sprintf("MERGE INTO %s t USING %s s ON %s WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
		j.sparkTable(), newRows, j.keyCondition(func(name string) string { return schema.SparkPath(name) }))
	// Spark would replace ${...} in a name with the value of a setting.
	if j.keys == nil || strings.Contains(merge, "${") {
		lines = append(lines, b.gather.line, "# Then run the job's own statement, once.")
	} else {
		tradeOff += " " + ownClauses
		statements = append(statements, merge)
		lines = append(lines,
			fmt.Sprintf(`assert df.count() == df.dropDuplicates([%s]).count(), "a key comes twice"`, pythonList(j.keys...)),
			fmt.Sprintf("df.createOrReplaceTempView(%q)", newRows), fmt.Sprintf("spark.sql(%s)", pythonList(merge)))
	}
	r := b.remedy(batchMergesRemedy, "Collect changes and merge them "+b.every, tradeOff, lines...)
	r.SQL = strings.Join(statements, ";\n")
	return r
}

func (j *job) deltaRSMerge(b batch) Remedy {
	condition := j.keyCondition(func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` })
	var nullTests []string
	for _, key := range j.keys {
		nullTests = append(nullTests, fmt.Sprintf("pc.field(%s).is_null()", pythonList(key)))
	}
	r := j.arrowBatches(b, batchMergesRemedy, "Collect changes and merge them",
		"import pyarrow.compute as pc",
		"keyless = "+strings.Join(nullTests, " | ")+"  # These match no row, so each is inserted.",
		`numbered = rows.append_column("__arrival", pa.array(range(len(rows)), pa.int64()))`,
		fmt.Sprintf(`newest = numbered.filter(~keyless).group_by([%s]).aggregate([("__arrival", "max")])`,
			pythonList(j.keys...)),
		`rows = pa.concat_tables([rows.take(newest["__arrival_max"]), rows.filter(keyless)])`,
		fmt.Sprintf(`merge = %s.merge(rows, %s, source_alias="s", target_alias="t")`,
			j.deltaTable(), pythonList(condition)),
		"merge.when_matched_update_all().when_not_matched_insert_all().execute()")
	r.TradeOff += " " + ownClauses
	return r
}

func (j *job) keyCondition(quote func(string) string) string {
	terms := make([]string, len(j.keys))
	for i, key := range j.keys {
		terms[i] = fmt.Sprintf("t.%s = s.%[1]s", quote(key))
	}
	return strings.Join(terms, " AND ")
}
