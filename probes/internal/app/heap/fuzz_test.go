package heap

import (
	"strings"
	"testing"
	"time"
)

// The app writes both of these itself.
func FuzzCountersAndSettings(f *testing.F) {
	f.Add([]byte("\xca\xfe\xc0\xc0\x01"+strings.Repeat("\x00", 19)+"\x20\x00\x00\x00\x01\x00\x00\x00\x30"+strings.Repeat("\x00", 47)), "-Xmx64m GOMEMLIMIT=1GiB")
	f.Fuzz(func(t *testing.T, file []byte, words string) {
		parseCounters(file, time.Time{})
		fields := strings.Fields(words)
		for _, setting := range parseSettings(fields, fields).Settings {
			if setting.Name == "" || setting.Kind == "" {
				t.Errorf("%+v", setting)
			}
		}
	})
}
