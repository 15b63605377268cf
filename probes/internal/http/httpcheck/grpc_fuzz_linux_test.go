package httpcheck

import "testing"

func FuzzParseHealth(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 2, 8, 2})
	f.Fuzz(func(t *testing.T, frame []byte) {
		if status, err := parseHealth(frame); status == "" && err == nil {
			t.Errorf("%x gives neither a status nor an error", frame)
		}
	})
}
