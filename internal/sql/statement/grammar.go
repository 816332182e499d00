package statement

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/desilt/desilt/internal/sql/syntax"
)

var parseScript = syntax.Parser[script]()

type script struct {
	Optimize *optimize  `parser:"( 'OPTIMIZE' @@"`
	Vacuum   *vacuum    `parser:"| 'VACUUM' @@"`
	Describe *describe  `parser:"| ('DESCRIBE' | 'DESC') @@"`
	Analyze  *tableName `parser:"| 'ANALYZE' 'TABLE' @@ ('COMPUTE' 'DELTA'? 'STATISTICS' ('FOR' 'ALL' 'COLUMNS')?)?"`
	Alter    *alter     `parser:"| 'ALTER' 'TABLE' @@"`
	Call     *call      `parser:"| 'CALL' @@ ) ';'*"`
}

type tableName struct {
	Path syntax.Text  `parser:"@String"`
	Name *syntax.Name `parser:"| @@"`
}

type optimize struct {
	Table  tableName      `parser:"@@"`
	Full   bool           `parser:"@'FULL'?"`
	Where  *condition     `parser:"('WHERE' @@)?"`
	ZOrder []*syntax.Name `parser:"('ZORDER' 'BY' ('(' @@ (',' @@)* ')' | @@ (',' @@)*))?"`
	VOrder bool           `parser:"@'VORDER'?"`
}

// condition is left for the predicate package to parse, once the table is known.
type condition struct {
	Pos, EndPos lexer.Position
	Words       []string `parser:"@(~('ZORDER' | 'VORDER' | ';'))+"`
}

type vacuum struct {
	Table  tableName `parser:"@@ 'FULL'?"`
	Retain []string  `parser:"('RETAIN' @Number @Word)?"`
	DryRun bool      `parser:"@('DRY' 'RUN')?"`
}

type describe struct {
	Detail  *tableName `parser:"'DETAIL' @@"`
	History *tableName `parser:"| 'HISTORY' @@"`
	Limit   *int       `parser:"  ('LIMIT' @Number)?"`
}

type alter struct {
	Table      tableName   `parser:"@@"`
	Properties []*property `parser:"( 'SET' 'TBLPROPERTIES' '(' @@ (',' @@)* ')'"`
	Arrange    *arrange    `parser:"| @@ )"`
}

type property struct {
	Key   tableName   `parser:"@@ '='?"`
	Value syntax.Text `parser:"@(String | Number | 'TRUE' | 'FALSE')"`
}

type call struct {
	Procedure syntax.Name `parser:"@@"`
	Arguments []*argument `parser:"'(' (@@ (',' @@)*)? ')'"`
}

type argument struct {
	Name  string `parser:"(@Word '=>')?"`
	Value value  `parser:"@@"`
}

type value struct {
	Pos, EndPos lexer.Position
	Items       []*value     `parser:"('MAP' | 'ARRAY') '(' (@@ (',' @@)*)? ')'"`
	Null        bool         `parser:"| @'NULL'"`
	Text        *syntax.Text `parser:"| @(String+ | '-'? Number | 'TRUE' | 'FALSE') 'L'?"`
	Expression  []*balanced  `parser:"| @@+"`
}

// balanced is a token of an expression, or a pair of parentheses with all that they hold.
type balanced struct {
	Inner []*balanced `parser:"'(' (@@ | ',')* ')'"`
	Word  string      `parser:"| @~('(' | ')' | ',')"`
}
