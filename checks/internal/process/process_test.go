package process

import (
	"strings"
	"testing"

	"podtriage/probes/record"
)

func TestUlimitIsAdvisedOnlyBelowTheHardLimit(t *testing.T) {
	for hard, want := range map[int64]bool{200: false, 4096: true} {
		s := record.Snapshot{Vitals: &record.Vitals{Files: &record.FileVitals{Open: 199, Limit: 200, HardLimit: hard}}}
		if fix := judgeFiles(&s, s.Vitals).Fix; strings.Contains(fix, "ulimit -Hn") != want {
			t.Errorf("with a hard limit of %d: %s", hard, fix)
		}
	}
}
