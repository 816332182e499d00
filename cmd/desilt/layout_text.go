package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
)

func printLayoutAdvice(p *page, advice *desilt.LayoutAdvice) {
	var filtered []string
	for _, f := range advice.Filters {
		filtered = append(filtered, fmt.Sprintf("%s (%s)", f.Column, units.FormatCount(f.Reads)))
	}
	p.line("The queries make %s, with filters on %s.",
		units.Plural(advice.Reads, "read"), cmp.Or(strings.Join(filtered, ", "), "no column"))
	if len(advice.ClusterBy) == 0 {
		p.line("They read about %s of the bytes. No order is worth a rewrite.", units.FormatShare(advice.Before))
		return
	}
	p.line("They read about %s of the bytes. Ordered by %s, they would read about %s.",
		units.FormatShare(advice.Before), strings.Join(advice.ClusterBy, ", "), units.FormatShare(advice.After))
	if advice.Command != "" {
		p.styled(p.good, "  %s", advice.Command)
	}
}

// noticeableChange is the least change in the share read that a dry run lists a column for.
const noticeableChange = 0.05

func printOrderEffects(p *page, effects []desilt.OrderEffect) {
	for _, e := range effects {
		style := p.plain
		switch {
		case e.After > e.Before+noticeableChange:
			style = p.warn
		case e.After > e.Before-noticeableChange:
			continue
		}
		p.styled(style, "A lookup by %s would read about %s of these bytes, instead of %s.",
			e.Column, units.FormatShare(e.After), units.FormatShare(e.Before))
	}
}
