package safetext

import (
	"regexp"
	"strings"
)

// phrase matches a password's name and the rest of its field. After = that must be a line of its
// own, as in a settings file, since a log line goes on after its value.
var phrase = regexp.MustCompile(`(?im)(?:(\w[\w.-]*): +|^[ \t]*(\w[\w.-]*) *= *)([^\s"'{\[<&][^\r\n,;"<|]*)`)

var chosenByPeople = regexp.MustCompile(`(?i)pass|pwd|secret`)

// markPhrases hides all the words of a password that has spaces in it, up to the next field.
func markPhrases(m marked) {
	for at := 0; at < len(m.text); {
		match := phrase.FindStringSubmatchIndex(m.text[at:])
		if match == nil {
			return
		}
		name := m.text[at+max(match[2], match[4]) : at+max(match[3], match[5])]
		start := at + match[6]
		at = start + endOfPhrase(m.text[start:at+match[7]])
		// Only a value that another rule has hidden is a secret, and only people choose ones with spaces.
		if m.secret[start] && chosenByPeople.MatchString(name) {
			m.hide(start, at)
		}
	}
}

// endOfPhrase stops before a word that names the next field.
func endOfPhrase(value string) int {
	end := until(value, 0, whiteSpace)
	if strings.HasSuffix(value[:end], ":") {
		return 0
	}
	for {
		start := skip(value, end, isSpace)
		next := until(value, start, whiteSpace)
		if start == next || strings.Contains(value[start:next], "=") || value[next-1] == ':' {
			return end
		}
		end = next
	}
}
