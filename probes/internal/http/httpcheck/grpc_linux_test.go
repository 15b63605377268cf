package httpcheck

import "testing"

func TestParseHealth(t *testing.T) {
	for frame, want := range map[string]string{
		"\x00\x00\x00\x00\x02\x08\x01":                 "SERVING",
		"\x00\x00\x00\x00\x02\x08\x02":                 "NOT_SERVING",
		"\x00\x00\x00\x00\x00":                         "UNKNOWN",
		"\x00\x00\x00\x00\x06\x12\x02\x08\x02\x08\x01": "SERVING", // after a field of a later release
		"\x00\x00\x00\x00\x02\x12\x7f":                 "",
		"\x00\x00\x00\x00\x09\x08\x01":                 "",
		"ok":                                           "",
	} {
		if got, err := parseHealth([]byte(frame)); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", frame, got, err, want)
		}
	}
}
