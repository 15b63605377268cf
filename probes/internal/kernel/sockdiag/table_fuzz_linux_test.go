package sockdiag

import "testing"

func FuzzParseRow(f *testing.F) {
	f.Add("   0: 0100007F:1F90 00000000:0000 0A 00000000:00000002 00:00000000 00000000  1000        0 4242 1 0 100 0 0 10 0")
	f.Fuzz(func(t *testing.T, row string) {
		if s, ok := parseRow(row); ok && !s.Local.IsValid() {
			t.Errorf("%q gives %+v", row, s)
		}
	})
}
