package causes

import (
	"slices"
	"strings"
)

// Offer is what a printed command needs in order to run on a table.
type Offer struct {
	Table string
	// Access are flags for every command, and Selection those that only compact takes.
	Access, Selection []string
	// Caution is what to know before running it.
	Caution string
	// Refusal, if set, is why no command can change the table under this name.
	Refusal string
}

// Command spells a command for a shell.
func (o Offer) Command(verb string, flags ...string) string {
	words := []string{"desilt", verb, o.Table}
	if verb == "compact" {
		words = append(words, o.Selection...)
	}
	words = slices.Concat(words, flags, o.Access)
	for i, word := range words {
		words[i] = ShellWord(word)
	}
	return strings.Join(words, " ")
}

// WholeTable drops the filter, for a command that must see every partition.
func (o Offer) WholeTable() Offer {
	if at := slices.Index(o.Selection, "--where"); at >= 0 {
		o.Selection = slices.Concat(o.Selection[:at], o.Selection[at+2:])
	}
	return o
}

// command makes a remedy of one of Desilt's commands. If that would be refused, the code only says why.
func (j *job) command(name remedyName, title, tradeOff, verb string, flags ...string) Remedy {
	r := j.remedy(name, title, j.files, strings.TrimSpace(j.offer.Caution+" "+tradeOff), j.offer.Command(verb, flags...))
	r.Language = "shell"
	if j.offer.Refusal != "" {
		r.Code = "# " + strings.Join(strings.Fields(j.offer.Refusal), " ")
	}
	return r
}

// withoutRefused leaves out the commands that would be refused, unless nothing else is left.
func withoutRefused(remedies []Remedy) []Remedy {
	refused := func(r Remedy) bool { return r.Language == "shell" && strings.HasPrefix(r.Code, "#") }
	if kept := slices.DeleteFunc(slices.Clone(remedies), refused); len(kept) > 0 {
		return kept
	}
	return remedies[:1]
}
