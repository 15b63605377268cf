package heap

import (
	"strings"
	"testing"
)

// The app writes these itself.
func FuzzSettings(f *testing.F) {
	f.Add("-Xmx64m GOMEMLIMIT=1GiB")
	f.Fuzz(func(t *testing.T, words string) {
		fields := strings.Fields(words)
		for _, setting := range parseSettings(fields, fields).Settings {
			if setting.Name == "" || setting.Kind == "" {
				t.Errorf("%+v", setting)
			}
		}
	})
}
