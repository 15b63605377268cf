package safetext

import (
	"net/url"
	"strings"
)

// MaskURL hides the credentials, the tokens and the secret query values of a URL, which
// need not be well formed.
func MaskURL(address string) string {
	m := newMarked(address)
	if scheme, _, ok := strings.Cut(address, "://"); ok {
		markURL(m.from(len(scheme)+len("://")), scheme)
	} else {
		markURL(m, "")
	}
	markText(m)
	return m.String()
}

// MaskHeader returns the value of an HTTP header as it may be shown.
func MaskHeader(name, value string) string {
	m := newMarked(value)
	markHeader(m, name)
	return m.String()
}

func markHeader(value marked, name string) {
	if !isSecretName(name) && !oneOf(name, "authentication", "x-session", "x-key") {
		markText(value)
		return
	}
	start := skip(value.text, 0, isBlank)
	if scheme, _, ok := strings.Cut(value.text[start:], " "); ok && isAuthScheme(scheme) {
		start += len(scheme) + 1
	}
	value.from(start).hideAll()
}

func isAuthScheme(word string) bool {
	return oneOf(word, "bearer", "basic", "digest", "token", "negotiate", "apikey")
}

// markURL marks what follows "scheme://".
func markURL(m marked, scheme string) {
	if end := credentialsEnd(m.text); end >= 0 {
		if colon := strings.IndexByte(m.text[:end], ':'); colon >= 0 {
			m.hide(colon+1, end)
		} else if !oneOf(scheme, "postgres", "postgresql", "mysql", "ssh") {
			m.hide(0, end) // elsewhere a lone user name is often a token
		}
	}
	markTokens(m.from(until(m.text, credentialsEnd(m.text)+1, "/?#")))
	for at := until(m.text, 0, "?#"); at < len(m.text); {
		end := until(m.text, at+1, "&#")
		if name, _, ok := strings.Cut(m.text[at+1:end], "="); ok && isSecretParameter(name) {
			m.hide(at+len(name)+2, end)
		}
		at = end
	}
}

// credentialsEnd returns the offset of the @ that ends the credentials, or -1.
// Passwords are often pasted in unescaped, slashes and @ signs included.
func credentialsEnd(rest string) int {
	authority := rest[:until(rest, 0, "/?#")]
	end := strings.LastIndexByte(authority, '@')
	_, afterColon, hasColon := strings.Cut(authority, ":")
	if !hasColon || strings.HasPrefix(authority, "[") {
		return end
	}
	if end < 0 && !isNumber(afterColon) {
		return strings.LastIndexByte(rest, '@')
	}
	last := strings.LastIndexByte(rest, '@')
	if last > len(authority) && rest[last-1] != '/' && !strings.Contains(rest[len(authority):last], "=") {
		return last
	}
	return end
}

func isSecretParameter(name string) bool {
	if decoded, err := url.QueryUnescape(name); err == nil {
		name = decoded
	}
	return isSecretName(name) || oneOf(name, "key", "sig", "code", "session", "sid")
}
