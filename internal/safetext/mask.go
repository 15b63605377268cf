package safetext

import (
	"strings"
	"unicode"
)

// Quote masks the app's own text, and shows only what looks harmless. The Mask functions are for text that
// must stay exact, such as a probe's command or one of our own errors, and hide only what is named as a secret.
// None of them escapes: mask first, then cut to size, then Escape.

// masked stands for a secret of any length.
const masked = "***"

// marked is a text and, for each of its bytes, whether it is secret. Several
// rules can mark one text without seeing each other's edits.
type marked struct {
	text   string
	secret []bool
}

func newMarked(text string) marked {
	return marked{text, make([]bool, len(text))}
}

// from returns the text after an offset. It shares its marks with m.
func (m marked) from(offset int) marked {
	return marked{m.text[offset:], m.secret[offset:]}
}

func (m marked) slice(start, end int) marked {
	return marked{m.text[start:end], m.secret[start:end]}
}

func (m marked) hiddenParts() (parts []string) {
	start := 0
	for i, secret := range m.secret {
		switch {
		case !secret:
			start = i + 1
		case i+1 == len(m.secret) || !m.secret[i+1]:
			parts = append(parts, m.text[start:i+1])
		}
	}
	return parts
}

func (m marked) hide(start, end int) {
	if namesSecretVariable(m.text[start:end]) {
		return
	}
	for i := start; i < end; i++ {
		m.secret[i] = true
	}
}

func (m marked) hideAll() { m.hide(0, len(m.text)) }

func (m marked) String() string {
	var out strings.Builder
	for i := range len(m.text) {
		switch {
		case !m.secret[i]:
			out.WriteByte(m.text[i])
		case i == 0 || !m.secret[i-1]:
			out.WriteString(masked)
		}
	}
	return out.String()
}

// namesSecretVariable reports whether value is a reference such as
// $REDIS_PASSWORD, which tells where a secret is kept and not what it is.
func namesSecretVariable(value string) bool {
	name, ok := strings.CutPrefix(value, "$")
	name = strings.Trim(name, "{}()")
	notUpper := func(r rune) bool { return r != '_' && (r < 'A' || r > 'Z') }
	return ok && strings.Contains(name, "_") && !strings.ContainsFunc(name, notUpper) && isSecretName(name)
}

// isSecretName reports whether a variable, flag, field or header of this name
// holds a secret.
func isSecretName(name string) bool {
	words := nameWords(name)
	if len(words) == 0 || oneOf(words[0], "no", "skip", "ask") {
		return false
	}
	last := words[len(words)-1]
	if oneOf(last, "file", "path", "dir", "stdin", "name", "ttl", "type", "length", "policy", "enabled", "required") {
		return false
	}
	joined := strings.Join(words, "")
	for _, part := range [...]string{"password", "passwd", "passphrase", "secret", "apikey", "privatekey", "accesskey"} {
		if strings.Contains(joined, part) {
			return true
		}
	}
	for _, end := range [...]string{
		"token", "pass", "pwd", "credential", "credentials", "authorization", "cookie", "sessionid", "sessid", "signature",
	} {
		if strings.HasSuffix(joined, end) {
			return !oneOf(last, "bypass", "compass", "oldpwd")
		}
	}
	if last == "key" && len(words) > 1 {
		return !oneOf(words[len(words)-2], "public", "primary", "foreign", "routing", "partition", "cache", "tls", "ssl", "duplicate")
	}
	return oneOf(last, "auth", "masterauth", "pw", "jwt", "bearer", "creds")
}

// nameWords splits DB_PASSWORD_2, db-password and dbPassword alike.
func nameWords(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}

func oneOf(s string, choices ...string) bool {
	for _, choice := range choices {
		if strings.EqualFold(s, choice) {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNameByte(c byte) bool {
	return isDigit(c) || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c == '-' || c == '.'
}

func isNumber(s string) bool { return s != "" && skip(s, 0, isDigit) == len(s) }

// skip returns the first offset from start whose byte is not accepted.
func skip(s string, start int, accept func(byte) bool) int {
	for start < len(s) && accept(s[start]) {
		start++
	}
	return start
}

// until returns the first offset from start that holds one of stops, or len(s).
func until(s string, start int, stops string) int {
	return skip(s, start, func(c byte) bool { return strings.IndexByte(stops, c) < 0 })
}

func isSpace(c byte) bool { return strings.IndexByte(whiteSpace, c) >= 0 }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
