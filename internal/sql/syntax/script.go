package syntax

import (
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/desilt/desilt/internal/base/identifier"
)

// splitter takes any text, and leaves it to each statement's parser to find fault.
var splitter = sync.OnceValue(func() lexer.Definition {
	return lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: spacePattern},
		{Name: "Quoted", Pattern: stringPattern + "|" + identifier.QuotedPattern},
		{Name: "Unclosed", Pattern: "(?:/\\*|['\"`])(?s:.*)"},
		{Name: "Other", Pattern: `\w+|(?s:.)`},
	})
})

// Piece is one statement of a script, without the comments around it.
type Piece struct {
	Text string
	// Line is the one on which it starts, from 1.
	Line int
	// Unclosed means that a quote or a comment in it runs to the end of the script.
	Unclosed bool
}

// Split cuts a script at the semicolons outside quotes and comments. It leaves out empty statements.
func Split(script string) ([]Piece, error) {
	if len(script) > MaxLength {
		return nil, errTooLong
	}
	tokens, err := splitter().Lex("", strings.NewReader(script))
	if err != nil {
		return nil, err
	}
	unclosed := splitter().Symbols()["Unclosed"]
	var pieces []Piece
	start := -1
	for {
		token, err := tokens.Next()
		switch {
		case err != nil || token.EOF():
			return pieces, explain(script, err)
		case token.Value == ";":
			start = -1
			continue
		case start < 0:
			start = token.Pos.Offset
			pieces = append(pieces, Piece{Line: token.Pos.Line})
		}
		pieces[len(pieces)-1].Text = script[start : token.Pos.Offset+len(token.Value)]
		pieces[len(pieces)-1].Unclosed = token.Type == unclosed
	}
}
