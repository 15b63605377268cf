package safetext

import (
	"net/url"
	"regexp"
	"strings"
)

// disguise matches what can hide a secret's name or shape from the rules: a terminal's colour code,
// raw or as a log escapes it, and a URL-encoded byte.
var disguise = regexp.MustCompile(`(?:\x1b|\\(?:x1[bB]|u001[bB]|033|e))\[[0-9;]*[a-zA-Z]|%[0-9a-fA-F]{2}`)

// maxEncodings covers a URL that is a parameter of a URL that is a parameter.
const maxEncodings = 3

// markInEveryReading applies a rule to the text as it stands, and as it reads with its disguises off.
func markInEveryReading(m marked, mark func(marked)) { markReadings(m, mark, maxEncodings) }

func markReadings(m marked, mark func(marked), depth int) {
	mark(m)
	if depth == 0 || !strings.ContainsAny(m.text, "\x1b\\%") {
		return
	}
	plain, origins := undisguise(m.text)
	if len(plain) == len(m.text) {
		return
	}
	reading := newMarked(plain)
	markReadings(reading, mark, depth-1)
	for i, from := range origins {
		for at := from.start; reading.secret[i] && at < from.end; at++ {
			m.secret[at] = true
		}
	}
}

// span is the part of a text that one byte of its reading stands for.
type span struct{ start, end int }

func undisguise(text string) (string, []span) {
	var plain strings.Builder
	var origins []span
	at := 0
	copyUntil := func(end int) {
		for ; at < end; at++ {
			plain.WriteByte(text[at])
			origins = append(origins, span{at, at + 1})
		}
	}
	for _, match := range disguise.FindAllStringIndex(text, -1) {
		copyUntil(match[0])
		if text[at] == '%' {
			decoded, _ := url.PathUnescape(text[at:match[1]]) // the pattern admits only valid ones
			plain.WriteString(decoded)
			origins = append(origins, span{at, match[1]})
		}
		at = match[1]
	}
	copyUntil(len(text))
	return plain.String(), origins
}
