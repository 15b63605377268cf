package http

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"podtriage/internal/safetext"
)

const (
	// A body is shown up to these sizes: a health page's reason, or the top of a stack trace.
	maxShownBodyBytes = 2 << 10
	maxShownBodyLines = 20
)

// bodyLines gives the start of a body, safe to show. It masks before it cuts, since half a secret may no longer look like one.
func bodyLines(body string, secrets safetext.Secrets) (lines []string, cut bool) {
	if isBinary(body) {
		return []string{fmt.Sprintf("(%d bytes that are not text)", len(body))}, false
	}
	room := maxShownBodyBytes
	for line := range strings.Lines(safetext.Quote(body, secrets)) {
		line = safetext.Escape(strings.ReplaceAll(strings.TrimRight(line, " \t\r\n"), "\t", "  "))
		switch {
		case line == "":
			continue
		case len(lines) == maxShownBodyLines || room < utf8.UTFMax*2:
			return lines, true
		case len(line) > room:
			return append(lines, safetext.Clip(line, room)), true
		}
		lines, room = append(lines, line), room-len(line)
	}
	return lines, false
}

// isBinary reports whether a body is not text. Such a body is not shown: it would be a page of escapes, in which
// masking could miss a secret.
func isBinary(body string) bool {
	odd := 0
	for _, r := range body {
		if r == 0 || r == utf8.RuneError {
			odd++
		}
	}
	return odd > 8 && odd > len(body)/10
}

// sentSecrets lists the secrets in our request's headers and URL, so that they are hidden if an error page echoes them.
func (p *replay) sentSecrets() []string {
	var secrets []string
	for name, values := range p.header {
		for _, value := range values {
			if safetext.MaskHeader(name, value) != value {
				secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
			}
		}
	}
	for name, values := range p.url.Query() {
		if sample := "?" + name + "=value"; safetext.MaskURL(sample) != sample {
			secrets = append(secrets, values...)
		}
	}
	if user := p.url.User; user != nil {
		password, ok := user.Password()
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)), password)
		if !ok {
			secrets = append(secrets, user.Username())
		}
	}
	return secrets
}

func (p *replay) conceal(text string) string { return safeText(p.secrets.Hide(text)) }
