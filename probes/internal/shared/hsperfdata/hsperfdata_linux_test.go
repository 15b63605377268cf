package hsperfdata

import (
	"strings"
	"testing"
)

// The app writes the file itself.
func FuzzParse(f *testing.F) {
	f.Add([]byte("\xca\xfe\xc0\xc0\x01" + strings.Repeat("\x00", 19) + "\x20\x00\x00\x00\x01\x00\x00\x00\x30" + strings.Repeat("\x00", 47)))
	f.Fuzz(func(t *testing.T, file []byte) {
		for name := range Parse(file).Strings {
			if name != Capabilities && name != JavaVersion {
				t.Errorf("read the string %q", name)
			}
		}
	})
}
