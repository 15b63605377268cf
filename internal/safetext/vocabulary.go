package safetext

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// commonWords is the words of error messages and health pages. A word that is missing costs only
// legibility. Leave out what people use as a password, such as admin, guest and postgres.
//
//go:embed vocabulary.txt
var commonWords string

var vocabulary = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(commonWords) {
		words[word] = true
	}
	return words
})

var (
	// quantity is a count, a size, a duration, an IP address or a time. A longer number may be a PIN or an account.
	quantity = regexp.MustCompile(`^([-+#/v]|HTTP/)?\d{1,5}([-+/T#]\d{1,5}|/[A-Z][a-z]{2}/\d{4}|\.\d{1,9}|[hm]\d{1,2})*` +
		`(Z|%|[mµun]?s|[mh]|[kKMGT]i?[Bb]?)?$`)
	sourceFile = regexp.MustCompile(`\w\.(py|rb|js|mjs|ts|go|java|kt|cs|php|rs|c|sh|sock|conf|ya?ml)$`)
	exception  = regexp.MustCompile(`[a-z](Error|Exception)$`)
	// alphanumeric is one part of a name such as db-0.shop or NOT_SERVING.
	alphanumeric = regexp.MustCompile(`[a-zA-Z0-9]+`)
	// hump is one word of a name in camel case.
	hump = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// unpronounceable is more consonants in a row than any word has, or more letters.
	unpronounceable = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{7}|[a-z]{21}`)
	// innerSymbol is in passwords, logins, email addresses and encoded text, and in no word.
	innerSymbol = regexp.MustCompile(`[a-zA-Z0-9][!#$%&*+?@^~]+[a-zA-Z0-9]`)
)

// isCommon reports whether a word may be shown even where a secret could stand.
func isCommon(word string) bool {
	word = strings.Trim(word, ".,:;()")
	if quantity.MatchString(word) || exception.MatchString(word) || sourceFile.MatchString(word) || vocabulary()[strings.ToLower(word)] {
		return true
	}
	return !strings.ContainsAny(word, "0123456789") && !slices.ContainsFunc(nameWords(word), isUnknown)
}

func isUnknown(word string) bool {
	for _, ending := range [...]string{"", "s", "d", "ed", "ing", "ly"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && vocabulary()[stem] {
			return false
		}
	}
	return true
}

// isToken reports whether text looks generated, or like a password, and not like a word, a name or a number.
func isToken(text string) bool {
	if quantity.MatchString(text) || exception.MatchString(text) {
		return false
	}
	mixed := 0
	for _, part := range alphanumeric.FindAllString(text, -1) {
		if isTokenPart(part) {
			return true
		}
		if mixesLettersAndDigits(part) && !isCommon(part) {
			mixed++
		}
	}
	return mixed > 1 || innerSymbol.MatchString(text)
}

func isTokenPart(part string) bool {
	const (
		longestCode   = len("42P01")
		longestNumber = len("1099511627776")
		meanHump      = 3
	)
	switch {
	case len(part) <= longestCode || isCommon(part):
		return false
	case isNumber(part):
		return len(part) > longestNumber
	case mixesLettersAndDigits(part):
		return true
	}
	humps := hump.FindAllString(part, -1)
	return len(part) < meanHump*len(humps) || slices.ContainsFunc(humps, unpronounceable.MatchString)
}

func mixesLettersAndDigits(part string) bool {
	return strings.ContainsAny(part, "0123456789") && !isNumber(part)
}

// markTokens hides the generated parts of a host's name or a path, and leaves the others.
func markTokens(m marked) {
	for at := 0; at < len(m.text); at++ {
		end := until(m.text, at, "/.?#&=:")
		if !strings.HasPrefix(m.text[end:], "=") && isToken(m.text[at:end]) {
			m.hide(at, end)
		}
		at = end
	}
}

func (w word) namesCredential() bool {
	if w.introducesName() || w.isPath() || isToken(w.text) || strings.Contains(w.text, "://") {
		return false
	}
	return isSecretName(w.text) || slices.ContainsFunc(nameWords(w.text), func(part string) bool {
		return strings.HasSuffix(part, "pw") || oneOf(strings.TrimSuffix(part, "s"), "key", "token", "auth", "authenticate",
			"authentication", "credential", "session", "login", "identified", "pin", "otp", "dsn", "license", "value") ||
			oneOf(part, "basic", "pass", "passcode")
	})
}

// introducesName reports whether the word's value is a name or a reason, which the reader needs to see.
func (w word) introducesName() bool {
	return w.introducesReason() || oneOf(w.text, "name", "host", "hostname", "address", "addr", "server", "service", "component",
		"dependency", "upstream", "check", "checks", "database", "relation", "table", "column", "constraint", "index", "topic",
		"queue", "bucket", "module", "named", "attribute", "property", "method", "function", "class", "logger", "file", "directory")
}

// introducesReason holds for the words whose value may also be what was refused: token error: 'x'.
func (w word) introducesReason() bool {
	return oneOf(w.text, "status", "state", "reason", "error", "errors", "message", "msg", "code", "type", "level",
		"failing", "unhealthy", "KeyError", "reading", "at")
}
