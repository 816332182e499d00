package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/lipgloss"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
)

// show prints what an API call returned, and passes its error on. A result
// that comes with an error is printed too, in JSON with an added "error" key.
func show[R any](a *app, result *R, err error, text func(*page, *R)) error {
	if result == nil {
		return err
	}
	a.shown = true
	if a.json {
		return cmp.Or(a.writeJSON(result, err), err)
	}
	p := newPage(a.stdout)
	text(p, result)
	_, writeErr := a.stdout.Write(p.Bytes())
	return cmp.Or(writeErr, err)
}

func (a *app) writeJSON(result any, failure error) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	// An error without a result is an empty object so far.
	if out.Len() > len("{}\n") {
		addKey(&out, "time", time.Now().UTC().Truncate(time.Second))
	}
	if failure != nil {
		addKey(&out, "error", classify(failure))
	}
	_, err := out.WriteTo(a.stdout)
	return err
}

// addKey reopens a JSON object that ends its line, to add one key.
func addKey(object *bytes.Buffer, key string, value any) {
	object.Truncate(object.Len() - len("}\n"))
	if object.Len() > len("{") {
		object.WriteByte(',')
	}
	encoded, _ := json.Marshal(value)
	fmt.Fprintf(object, "%q:%s}\n", key, encoded)
}

// logf prints one line on stderr, unless --quiet.
func (a *app) logf(format string, args ...any) {
	if !a.quiet {
		fmt.Fprintln(a.stderr, printable(fmt.Sprintf(format, args...)))
	}
}

// page collects a result as text. Its styles do nothing off a terminal or under NO_COLOR.
type page struct {
	bytes.Buffer
	plain, bold, faint, good, warn lipgloss.Style
}

func newPage(destination io.Writer) *page {
	plain := lipgloss.NewRenderer(destination).NewStyle()
	return &page{
		plain: plain,
		bold:  plain.Bold(true),
		faint: plain.Faint(true),
		good:  plain.Foreground(lipgloss.Color("2")),
		warn:  plain.Foreground(lipgloss.Color("3")),
	}
}

// line prints one plain line.
func (p *page) line(format string, args ...any) { p.styled(p.plain, format, args...) }

// styled prints one line in one of the page's styles.
func (p *page) styled(style lipgloss.Style, format string, args ...any) {
	for line := range strings.SplitSeq(printable(fmt.Sprintf(format, args...)), "\n") {
		p.WriteString(style.Render(line) + "\n")
	}
}

// table prints aligned columns. A heading that starts with ">" aligns its column to the right.
func (p *page) table(headings []string, rows [][]string) {
	names := make([]string, len(headings))
	widths := make([]int, len(headings))
	for i, heading := range headings {
		names[i] = strings.TrimPrefix(heading, ">")
	}
	rows = append([][]string{names}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(printable(cell)))
		}
	}
	style := p.bold
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-lipgloss.Width(printable(cell)))
			if names[i] == headings[i] {
				line.WriteString(cell + padding + "  ")
			} else {
				line.WriteString(padding + cell + "  ")
			}
		}
		p.styled(style, "%s", strings.TrimRight(line.String(), " "))
		style = p.plain
	}
}

// printable replaces control characters, so that a name in a table cannot send commands to the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// formatFiles spells a number of files with their size, as in "3 files (1.2 MB)".
func formatFiles[N int | int64](files N, bytes int64) string {
	return fmt.Sprintf("%s (%s)", units.Plural(files, "file"), units.FormatSize(bytes))
}

func formatSeconds(seconds float64) string {
	return units.FormatDuration(time.Duration(seconds * float64(time.Second)))
}

func printNotes(p *page, notes []string) {
	for _, note := range notes {
		p.line("Note: %s", note)
	}
}

func printRequests(p *page, r *desilt.Requests) {
	if r != nil {
		p.styled(p.faint, "Requests: %d GET, %d HEAD, %d LIST, %d PUT, %d DELETE; %d failed.",
			r.Get, r.Head, r.List, r.Put, r.Delete, r.Failed)
	}
}
