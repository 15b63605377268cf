package http

import (
	"strings"
	"testing"
	"unicode"
)

func TestBodyIsMaskedBeforeItIsCut(t *testing.T) {
	lines, cut := bodyLines(strings.Repeat("x ", maxShownBodyBytes/2-15)+" postgres://shop:planted-password-of-some-length@db/orders", nil)
	if text := strings.Join(lines, "\n"); !cut && !strings.Contains(text, "***") || strings.Contains(text, "planted") {
		t.Errorf("the end of the body is %q", text[len(text)-40:])
	}
}

func FuzzBodyLines(f *testing.F) {
	f.Add("{\r\n\t\"status\": \"DOWN\"\x1b[2J\n\n}")
	f.Add(strings.Repeat("line\n", 100))
	f.Add(strings.Repeat("\x01é", 3000))
	f.Add(strings.Repeat("\x00\xff", 100))
	f.Fuzz(func(t *testing.T, body string) {
		lines, _ := bodyLines(body, nil)
		text := strings.Join(lines, "")
		if len(lines) > maxShownBodyLines || len(text) > maxShownBodyBytes || strings.ContainsFunc(text, unicode.IsControl) {
			t.Errorf("%d lines: %q", len(lines), text)
		}
	})
}
