package syntax

import (
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2/lexer"
)

// Token is one piece of any SQL text.
type Token struct {
	// Kind is "String", "Quoted", "Number", "Word" or "Symbol".
	Kind string
	// Source is the token as it is written.
	Source string
}

// Text returns the token without its quotes.
func (t Token) Text() string {
	if t.Kind == "String" || t.Kind == "Quoted" {
		return unquote(t.Source)
	}
	return t.Source
}

var anyTokenizer = sync.OnceValue(func() lexer.Definition {
	rules := tokenizer().(*lexer.StatefulDefinition).Rules()["Root"]
	return lexer.MustStateful(lexer.Rules{"Root": append(rules, lexer.Rule{Name: "Other", Pattern: `(?s:.)`})})
})

// Tokens cuts any text into tokens, without comments. A character that our grammars lack is a symbol too.
func Tokens(text string) ([]Token, error) {
	reader, err := anyTokenizer().Lex("", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	kinds := lexer.SymbolsByRune(anyTokenizer())
	var tokens []Token
	for {
		token, err := reader.Next()
		if err != nil || token.EOF() {
			return tokens, err
		}
		kind := kinds[token.Type]
		if kind == "Other" {
			kind = "Symbol"
		}
		tokens = append(tokens, Token{Kind: kind, Source: token.Value})
	}
}
