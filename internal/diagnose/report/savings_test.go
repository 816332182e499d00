package report

import (
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/diagnose/savings"
)

func TestANegativeSavingIsCalledACost(t *testing.T) {
	for estimates, phrases := range map[savings.Estimates][]string{
		{ReadTasks: 3, Requests: 9, StorageBytes: 5, DollarsPerMonth: 2}: {
			"saves about 3 read tasks and 9 requests", "shrinks by about 5 B", "saves about $2.00", "Read tasks saved",
		},
		{ReadTasks: -1, Requests: -2, StorageBytes: -5, DollarsPerMonth: -2}: {
			"costs about 1 more read task and 2 more requests", "grows by about 5 B", "costs about $2.00",
			"Read tasks added</dt><dd>about 1<", "Storage added</dt><dd>about 5 B", "Added cost</dt><dd>about $2.00",
		},
		{ReadTasks: -1, Requests: 4}: {"costs about 1 more read task and saves about 4 requests"},
	} {
		account := &savings.Table{Work: savings.Work{Runs: 1}, Estimates: estimates}
		var page strings.Builder
		if err := WriteSavings(&page, Savings{Estimates: estimates, Tables: []*savings.Table{account}}); err != nil {
			t.Fatal(err)
		}
		for _, phrase := range phrases {
			if !strings.Contains(page.String(), phrase) {
				t.Errorf("%+v: the page lacks %q", estimates, phrase)
			}
		}
	}
}
