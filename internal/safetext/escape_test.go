package safetext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`plain 日本語 \n`:        `plain 日本語 \n`,
		"\x1b[2Jgone":         `\x1b[2Jgone`,
		"two\nlines\r\t":      `two\nlines\r\t`,
		"c1 \u009b31m":        `c1 \u009b31m`,
		"bad \xff\x9b byte":   `bad \xff\x9b byte`,
		"turned \u202eround":  `turned \u202eround`,
		"delete\x7f, nul\x00": `delete\x7f, nul\x00`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	if got := Clip("日本語日本語", 10); got != "日本..." {
		t.Errorf("got %q", got)
	}
	if got := Clip("short", 5); got != "short" {
		t.Errorf("got %q", got)
	}
}

func TestShellWord(t *testing.T) {
	for word, want := range map[string]string{
		"db.example.com:5432": "db.example.com:5432",
		"[::1]:80":            "'[::1]:80'",
		"it's; rm":            `'it'\''s; rm'`,
		"":                    "''",
	} {
		if got := ShellWord(word); got != want {
			t.Errorf("ShellWord(%q) = %s, want %s", word, got, want)
		}
	}
}

func FuzzEscape(f *testing.F) {
	f.Add("\x1b]52;c;x\a\xc2")
	f.Fuzz(func(t *testing.T, text string) {
		got := Escape(text)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || Escape(got) != got {
			t.Errorf("Escape(%q) = %q", text, got)
		}
	})
}
