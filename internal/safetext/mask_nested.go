package safetext

import "strings"

// Secrets whose name does not stand right before them, as debug pages print them.

// surroundings is what the text before a word says about it.
type surroundings struct {
	previous string // the word before
	// secretUntil is the end of the object with a secret's name that we are in, if any.
	secretUntil int
}

// namesSecret judges the word whose value starts at that offset.
func (s *surroundings) namesSecret(text, word string, value int) bool {
	opens := func(bracket string) bool { return strings.HasPrefix(text[value:], bracket) }
	switch {
	case value < s.secretUntil:
		return !oneOf(word, "status", "state", "error", "message", "reason") || isSecretName(word)
	case oneOf(word, "value"): // {"name": "DB_PASSWORD", "value": "..."}
		return isSecretName(s.previous)
	case !opens("{") && !opens("["):
		return isSecretName(word)
	}
	secret := isSecretName(word) || isSecretName(strings.TrimSuffix(word, "s"))
	// A health page has a part named auth, with nothing to hide.
	if secret && opens("{") && !oneOf(word, "auth") {
		s.secretUntil = closingBrace(text, value)
	}
	return secret
}

func closingBrace(text string, open int) int {
	depth := 0
	for at := open; at < len(text); at++ {
		switch text[at] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return at
			}
		}
	}
	return len(text)
}

func endsCell(text string) bool {
	text = text[skip(text, 0, isBlank):]
	return strings.HasPrefix(text, "</td>") || strings.HasPrefix(text, "</th>") || strings.HasPrefix(text, "</dt>")
}

// markNextCell marks the first text after the tags that m starts with, if it is in the same row.
// It returns where to read on.
func markNextCell(m marked) int {
	at := skip(m.text, 0, isSpace)
	for strings.HasPrefix(m.text[at:], "<") {
		if strings.HasPrefix(m.text[at:], "</tr>") {
			return at
		}
		at = skip(m.text, min(until(m.text, at, ">")+1, len(m.text)), isSpace)
	}
	end := until(m.text, at, "<")
	if !isState(strings.TrimSpace(m.text[at:end])) {
		m.hide(at, end)
	}
	return end
}
