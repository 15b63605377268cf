package safetext

import "strings"

const (
	// minTokenLength tells an issued token from a word that starts like one.
	minTokenLength = 20
	// maxLoginLength bounds the look back from an @ sign for user:password.
	maxLoginLength = 256
	whiteSpace     = " \t\r\n"
)

// MaskText hides named values (key=value, JSON), bearer tokens and URL credentials in a short text
// such as an error or a name. For what an app wrote, use Quote.
func MaskText(text string) string {
	m := newMarked(text)
	markText(m)
	return m.String()
}

// MaskURLs hides only the secrets of the URLs in a text. It suits our own messages, in which
// MaskText would take what follows a file named secret for a value.
func MaskURLs(text string) string {
	m := newMarked(text)
	markLogins(m)
	markURLs(m)
	return m.String()
}

func markText(m marked) {
	markLogins(m)
	markURLs(m)
	for at := 0; at < len(m.text); {
		if end := skip(m.text, at, isNameByte); end > at {
			at = markAfterWord(m, at, end)
		} else {
			at++
		}
	}
}

func markURLs(m marked) {
	for {
		before, _, found := strings.Cut(m.text, "://")
		if !found {
			return
		}
		scheme := before[strings.LastIndexAny(before, whiteSpace+`"'=:(`)+1:]
		m = m.from(len(before) + len("://"))
		beforeNext, _, _ := strings.Cut(m.text, "://")
		end := until(beforeNext, 0, whiteSpace+`"<>`)
		markURL(marked{strings.TrimRight(m.text[:end], `',)\`), m.secret}, scheme)
	}
}

// markLogins marks user:password@host with no scheme, as in a Go MySQL DSN.
func markLogins(m marked) {
	for at := until(m.text, 0, "@"); at < len(m.text); at = until(m.text, at+1, "@") {
		login := m.text[max(0, at-maxLoginLength):at]
		login = login[strings.LastIndexAny(login, whiteSpace+`"'`)+1:]
		user, password, ok := strings.Cut(login, ":")
		if ok && !strings.Contains(login, "://") && !strings.Contains(user, "/") && user != "mailto" &&
			!strings.HasPrefix(m.text[at:], "@sha256:") {
			m.hide(at-len(password), at)
		}
	}
}

// markAfterWord marks the word at [start, end) if it is a token, or the value
// that it names. It returns where to read on.
func markAfterWord(m marked, start, end int) int {
	word, rest := m.text[start:end], m.text[end:]
	switch {
	case isIssuedToken(word):
		m.hide(start, end)
	case oneOf(word, "bearer", "basic") && strings.HasPrefix(rest, " "):
		stop := until(m.text, end+1, whiteSpace+`"',;<\`)
		if !isPlainWord(m.text[end+1:stop]) && !strings.HasPrefix(rest, " realm=") {
			m.hide(end+1, stop)
		}
	case strings.HasSuffix(word, ".auth") && strings.HasPrefix(rest, "(") && openingQuote(rest[1:]) != "":
		// MongoDB's db.auth("user", "password").
		closing := until(m.text, end, ")")
		m.hide(min(until(m.text[:closing], end, ",")+1, closing), closing)
		return closing
	default:
		if value, ok := valueStart(m.text, end); ok && isSecretName(word) && !isHostAndPort(word, rest) {
			return value + markValue(m.from(value), word, strings.HasSuffix(m.text[:value], "="))
		}
	}
	return end
}

func isIssuedToken(word string) bool {
	if len(word) < minTokenLength {
		return false
	}
	for _, prefix := range [...]string{
		"eyJ", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-",
		"AKIA", "ASIA", "AIza", "sk-", "sk_live_", "sk_test_", "hvs.",
	} {
		if strings.HasPrefix(word, prefix) {
			return true
		}
	}
	return false
}

// isPlainWord reports whether s is an ordinary word, so that prose such as "bearer token missing" is not masked.
func isPlainWord(s string) bool {
	const longestWord = len("authentication")
	s = strings.TrimRight(s, ".:")
	return s == "" || len(s) <= longestWord && isNameByte(s[0]) && !isDigit(s[0]) &&
		skip(s, 1, func(c byte) bool { return 'a' <= c && c <= 'z' }) == len(s)
}

// isHostAndPort recognizes a host whose name sounds like a secret's, such as auth:8080.
func isHostAndPort(word, rest string) bool {
	const longestPort = len(":65535")
	end := skip(rest, 1, isDigit)
	return rest[0] == ':' && end > 1 && end <= longestPort && end == skip(rest, 1, isNameByte) &&
		!strings.Contains(strings.ToLower(word), "pass")
}

// valueStart skips the separator and quotes after a name, and returns the offset of its value.
func valueStart(text string, at int) (int, bool) {
	quote := openingQuote(text[at:])
	at = skip(text, at+len(quote), func(c byte) bool { return strings.IndexByte(`\"']`, c) >= 0 })
	at = skip(text, at, isBlank)
	for _, separator := range [...]string{"=>", "=", ":"} {
		switch {
		case !strings.HasPrefix(text[at:], separator):
		case quote != "": // as in JSON, where the value may be on the next line
			return skip(text, at+len(separator), isSpace), true
		default:
			return skip(text, at+len(separator), isBlank), true
		}
	}
	return 0, false
}

// markValue marks the value that m starts with, and returns its length.
func markValue(m marked, name string, assigned bool) int {
	var start, end int
	switch quote := openingQuote(m.text); {
	case quote != "":
		start = len(quote)
		end = closingQuote(m.text, quote)
	case !assigned && strings.HasPrefix(m.text, "{"):
		return 0 // its fields are judged one by one
	case !assigned && strings.HasPrefix(m.text, "["):
		start = 1
		end = until(m.text, 0, "]")
	case !assigned && oneOf(name, "authorization", "proxy-authorization", "cookie", "set-cookie"):
		end = until(m.text, 0, "\r\n\"'")
		markHeader(marked{m.text[:end], m.secret}, name)
		return end
	default:
		end = until(m.text, 0, whiteSpace+`&;"'<`)
		end = len(strings.TrimRight(m.text[:end], ",}"))
		if namesSecretVariable(m.text[:end]) {
			return end
		}
	}
	if !isState(m.text[start:end]) {
		m.hide(start, end)
	}
	return end
}

func openingQuote(text string) string {
	for _, quote := range [...]string{`"`, `'`, `\"`, "&quot;", "&#34;", "&#39;", "&#x27;"} {
		if strings.HasPrefix(text, quote) {
			return quote
		}
	}
	return ""
}

func closingQuote(text, quote string) int {
	for at := len(quote); at < len(text); at++ {
		if strings.HasPrefix(text[at:], quote) {
			return at
		}
		if text[at] == '\\' {
			at++
		}
	}
	return len(text)
}

// isState reports whether a value describes a secret and is not one. "token: expired" may be the very reason that the
// reader needs.
func isState(value string) bool {
	return oneOf(strings.TrimRight(value, ".:)"), "ok", "up", "down", "true", "false", "yes", "no", "null", "none", "not",
		"expired", "missing", "invalid", "failed", "error", "healthy", "unhealthy", "timeout", "connection", "unavailable")
}
