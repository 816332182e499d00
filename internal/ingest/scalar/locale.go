package scalar

import (
	"bytes"
	"unicode/utf8"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

// number reads a token as a number. With neither a number nor an error, the token means null.
func (p *Parser) number(n *number, t *schema.Type, token *record.Token) (bool, error) {
	ok := n.lex(token.Text)
	if ok && token.Kind == record.Number {
		return true, nil
	}
	if p.contradictsGuess(token) || p.Guessed && !ok && !meansNull(token.Text) || p.Guessed && ok && token.Text[0] == '+' {
		return false, record.Faultf(record.OneRecord, "%s may not be a number", record.Quote(token.Text))
	}
	if !ok || !n.whole && !p.plainPoint(n) {
		ok, err := p.localNumber(n, token.Text)
		if err != nil {
			return false, err
		}
		if !ok {
			_, err := p.mismatch(t, token)
			return false, err
		}
	}
	if n.padded && !p.Coerce && token.Kind != record.Label {
		return false, lossy(t, token.Text, "its leading zeros")
	}
	return true, nil
}

// pointIsUsual reports whether the file is of a kind in which 1.234 is not over a thousand.
func (p *Parser) pointIsUsual() bool { return p.Separator == 0 || p.Separator == ',' }

// plainPoint reports whether the point in a numeral is surely the decimal mark.
func (p *Parser) plainPoint(n *number) bool {
	return p.Decimal == '.' || p.Decimal == 0 && (p.pointIsUsual() || n.exponent != -3)
}

func (p *Parser) localNumber(n *number, text []byte) (bool, error) {
	mark := p.Decimal
	if mark == 0 {
		point := p.lexLocal(n, text, '.')
		comma := p.lexLocal(n, text, ',')
		switch {
		case !comma,
			point && !bytes.ContainsAny(text, ".,"),
			point && p.pointIsUsual() && !bytes.Contains(text, []byte(",")):
			mark = '.'
		case !point && p.Separator == ',':
			// Such a file may write 1.234 too, which would already have been read with a decimal point.
			return false, record.Faultf(record.Undecided, "%s seems to have a decimal comma; confirm it with --decimal ,",
				record.Quote(text))
		case !point, p.Evidence.only(decimalComma, decimalPoint) && p.Separator != ',':
			mark = ','
		case p.Evidence.only(decimalPoint, decimalComma):
			mark = '.'
		case p.Evidence&Surveyed == 0:
			return false, ErrNeedsEvidence
		default:
			return false, record.Faultf(record.Undecided, "%s could have decimals or thousands; name the decimal mark with "+
				"--decimal . or --decimal ,", record.Quote(text))
		}
	}
	return p.lexLocal(n, text, mark), nil
}

// lexLocal reads a numeral as people write it, given its decimal mark: with
// spaces around it, thousands in groups, or another sign of a negative.
func (p *Parser) lexLocal(n *number, text []byte, mark byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) > maxNumberLength {
		return false
	}
	plain := p.scratch[:0]
	if rest, found := cutNegation(text); found {
		plain = append(plain, '-')
		text = rest
	} else if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		plain = append(plain, text[0])
		text = text[1:]
	}
	lead := countDigits(text)
	grouped := lead >= 1 && lead <= 3 && text[0] != '0'
	plain = append(plain, text[:lead]...)
	text = text[lead:]
	if between, size := utf8.DecodeRune(text); grouped && between != rune(mark) &&
		bytes.ContainsRune([]byte(".,' \u00a0\u202f’"), between) {
		separator := text[:size]
		for bytes.HasPrefix(text, separator) && countDigits(text[size:]) == 3 {
			plain = append(plain, text[size:size+3]...)
			text = text[size+3:]
		}
	}
	if len(text) > 0 && text[0] == mark {
		plain = append(plain, '.')
		text = text[1:]
	} else if len(text) > 0 && text[0]|0x20 != 'e' {
		return false
	}
	p.scratch = append(plain, text...)
	return n.lex(p.scratch)
}

// cutNegation takes off a typographic minus, or the trailing minus or brackets of accounts.
func cutNegation(text []byte) ([]byte, bool) {
	last := len(text) - 1
	if last > 0 && text[0] == '(' && text[last] == ')' {
		return text[1:last], true
	}
	if last > 0 && text[last] == '-' {
		return text[:last], true
	}
	return bytes.CutPrefix(text, []byte("−"))
}

func countDigits(text []byte) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}
