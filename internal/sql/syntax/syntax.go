// Package syntax holds the tokens and names of Spark SQL that filters and statements share.
package syntax

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/desilt/desilt/internal/base/identifier"
)

// Limits on what is parsed.
const (
	MaxLength = 1 << 20
	MaxDepth  = 64
)

var errTooLong = errors.New("it is longer than the limit of 1 MB")

// Comments count as space.
const (
	spacePattern  = `(?:[\s\pZ\x{FEFF}]|--[^\n]*|/\*(?s:.*?)\*/)+`
	stringPattern = `'(?s:[^'\\]|\\.|'')*'|"(?s:[^"\\]|\\.|"")*"`
)

var tokenizer = sync.OnceValue(func() lexer.Definition {
	return lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: spacePattern},
		{Name: "String", Pattern: stringPattern},
		{Name: "Quoted", Pattern: identifier.QuotedPattern},
		{Name: "Number", Pattern: `(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?`},
		{Name: "Word", Pattern: `[\pL_][\pL\pN_]*`},
		{Name: "Symbol", Pattern: `<=>|<=|>=|<>|!=|==|=>|::|[-+=<>(),.;]`},
	})
})

// Parser returns a function that parses text with the grammar G, whose
// literals match in any case. The grammar is built on first use.
func Parser[G any]() func(text string) (*G, error) {
	parser := sync.OnceValue(func() *participle.Parser[G] {
		return participle.MustBuild[G](participle.Lexer(tokenizer()), participle.CaseInsensitive("Word"),
			participle.UseLookahead(2))
	})
	return func(text string) (*G, error) {
		if err := checkLimits(text); err != nil {
			return nil, err
		}
		tree, err := parser().ParseString("", text)
		return tree, explain(text, err)
	}
}

func checkLimits(text string) error {
	if len(text) > MaxLength {
		return errTooLong
	}
	tokens, err := tokenizer().Lex("", strings.NewReader(text))
	if err != nil {
		return explain(text, err)
	}
	depth := 0
	for {
		token, err := tokens.Next()
		if err != nil {
			return explain(text, err)
		}
		switch {
		case token.EOF():
			return nil
		case token.Value == ")":
			depth--
		case token.Value == "(":
			depth++
			if depth > MaxDepth {
				return fmt.Errorf("it nests deeper than the limit of %d parentheses", MaxDepth)
			}
		}
	}
}

// explain points at the text, because the names of grammar rules mean nothing to users.
func explain(text string, err error) error {
	located, ok := errors.AsType[participle.Error](err)
	if !ok {
		return err
	}
	if offset := located.Position().Offset; offset < len(text) {
		return fmt.Errorf("syntax error at %.30q", text[offset:])
	}
	return errors.New("syntax error: it ends too soon")
}

// Text is a string or an identifier with its quotes removed.
type Text string

// Capture implements participle.Capture.
func (t *Text) Capture(tokens []string) error {
	for _, token := range tokens {
		*t += Text(unquote(token))
	}
	return nil
}

func unquote(token string) string {
	quote := token[:1]
	if quote != "'" && quote != `"` {
		return identifier.Unquote(token)
	}
	escapes := []string{quote + quote, quote, `\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\t`, "\t"}
	return strings.NewReplacer(escapes...).Replace(token[1 : len(token)-1])
}

// Name is a dotted identifier.
type Name struct {
	Parts []Text `parser:"@(Word | Quoted) ('.' @(Word | Quoted))*"`
}

// Path returns the parts of the name.
func (n *Name) Path() []string {
	path := make([]string, len(n.Parts))
	for i, part := range n.Parts {
		path[i] = string(part)
	}
	return path
}

func (n *Name) String() string { return strings.Join(n.Path(), ".") }
