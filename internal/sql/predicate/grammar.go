package predicate

import "github.com/desilt/desilt/internal/sql/syntax"

var parse = syntax.Parser[disjunction]()

type disjunction struct {
	Any []*conjunction `parser:"@@ ('OR' @@)*"`
}

type conjunction struct {
	All []*clause `parser:"@@ ('AND' @@)*"`
}

type clause struct {
	Nots     []string `parser:"@'NOT'*"`
	Left     *sum     `parser:"@@"`
	Operator string   `parser:"( @('=' | '==' | '!=' | '<>' | '<' | '<=' | '>' | '>=' | '<=>')"`
	Right    *sum     `parser:"  @@"`
	IsNot    bool     `parser:"| 'IS' @'NOT'?"`
	Is       *sum     `parser:"  (?= 'NULL' | 'TRUE' | 'FALSE') @@"`
	Not      bool     `parser:"| @'NOT'?"`
	In       []*sum   `parser:"  ( 'IN' '(' @@ (',' @@)* ')'"`
	Between  []*sum   `parser:"  | 'BETWEEN' @@ 'AND' @@"`
	Like     *sum     `parser:"  | 'LIKE' @@ ) )?"`
}

type sum struct {
	First *term     `parser:"@@"`
	Rest  []*addend `parser:"@@*"`
}

type addend struct {
	Minus bool  `parser:"('+' | @'-')"`
	Term  *term `parser:"@@"`
}

type term struct {
	Group    *disjunction `parser:"( '(' @@ ')'"`
	Number   string       `parser:"| @('-'? Number)"`
	String   *syntax.Text `parser:"| @String"`
	Keyword  string       `parser:"| @('NULL' | 'TRUE' | 'FALSE' | 'CURRENT_DATE' | 'CURRENT_TIMESTAMP') ('(' ')')?"`
	Interval *period      `parser:"| 'INTERVAL' @@"`
	Typed    *typed       `parser:"| @@"`
	Cast     *cast        `parser:"| 'CAST' '(' @@ ')'"`
	Call     *call        `parser:"| @@"`
	Column   *syntax.Name `parser:"| (?! 'AND' | 'OR' | 'NOT' | 'IN') @@ )"`
	As       string       `parser:"('::' @Word)?"`
}

type period struct {
	Count syntax.Text `parser:"@('-'? Number | String)"`
	Unit  string      `parser:"((?! 'AND' | 'OR') @Word)?"`
}

type typed struct {
	Type string      `parser:"@('DATE' | 'TIMESTAMP' | 'TIMESTAMP_NTZ')"`
	Text syntax.Text `parser:"@String"`
}

type cast struct {
	Value *sum   `parser:"@@"`
	Type  string `parser:"'AS' @Word"`
}

type call struct {
	Function  string `parser:"@Word '('"`
	Arguments []*sum `parser:"(@@ (',' @@)*)? ')'"`
}
