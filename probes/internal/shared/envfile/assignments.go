package envfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errOpenQuote = errors.New("a quote is never closed")

// parseAssignments reads export -p of bash, dash, busybox and zsh, and .env files.
// It expands nothing. A later assignment replaces an earlier one.
func parseAssignments(text string) ([]string, error) {
	var environ []string
	position := map[string]int{}
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t\n")
		if rest == "" {
			return environ, nil
		}
		name, value, after, err := cutAssignment(rest)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:len(text)-len(rest)], "\n"), err)
		}
		rest = after
		if i, known := position[name]; known {
			environ[i] = name + "=" + value
		} else if name != "" {
			position[name] = len(environ)
			environ = append(environ, name+"="+value)
		}
	}
}

// cutAssignment reads the first NAME=value of text. It returns no name for a comment, or for an export with no value.
func cutAssignment(text string) (name, value, rest string, err error) {
	if text[0] == '#' {
		_, rest, _ = strings.Cut(text, "\n")
		return "", "", rest, nil
	}
	text, exported := cutKeyword(text)
	rest = strings.TrimLeftFunc(text, isNameRune)
	name = text[:len(text)-len(rest)]
	rest, assigns := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
	switch {
	case name != "" && assigns:
		value, rest, err = cutValue(strings.TrimLeft(rest, " \t"))
		return name, value, rest, err
	case name != "" && exported && (rest == "" || rest[0] == '\n'):
		return "", "", rest, nil
	}
	return "", "", "", errors.New("not NAME=value")
}

// cutKeyword removes a leading "export ", "declare -x " or "typeset -x ".
func cutKeyword(text string) (rest string, found bool) {
	for _, keyword := range []string{"export ", "declare ", "typeset "} {
		rest, found = strings.CutPrefix(text, keyword)
		if !found {
			continue
		}
		rest = strings.TrimLeft(rest, " ")
		if strings.HasPrefix(rest, "-") {
			_, rest, _ = strings.Cut(rest, " ")
		}
		return rest, true
	}
	return text, false
}

func cutValue(text string) (value, rest string, err error) {
	if !strings.HasPrefix(text, `"`) && !strings.HasPrefix(text, "'") && !strings.HasPrefix(text, "$'") {
		value, rest, _ = strings.Cut(text, "\n")
		value, _, _ = strings.Cut(value, " #")
		return strings.TrimRight(value, " \t"), rest, nil
	}
	// Shells join quoted pieces, as in 'it'"'"'s' and 'it'\''s'.
	var word strings.Builder
	for text != "" && !strings.ContainsRune(" \t\n", rune(text[0])) {
		text, err = cutPiece(&word, text)
		if err != nil {
			return "", "", err
		}
	}
	tail, rest, _ := strings.Cut(text, "\n")
	tail = strings.TrimSpace(tail)
	if tail != "" && tail[0] != '#' {
		return "", "", errors.New("text follows the closing quote")
	}
	return word.String(), rest, nil
}

func cutPiece(word *strings.Builder, text string) (rest string, err error) {
	switch {
	case text[0] == '\'':
		piece, rest, closed := strings.Cut(text[1:], "'")
		if !closed {
			return "", errOpenQuote
		}
		word.WriteString(piece)
		return rest, nil
	case text[0] == '"':
		return cutQuoted(word, text[1:], '"', unescapeInDoubleQuotes)
	case strings.HasPrefix(text, "$'"):
		return cutQuoted(word, text[2:], '\'', unescapeAsC)
	case text[0] == '\\' && len(text) > 1:
		text = text[1:]
	}
	word.WriteByte(text[0])
	return text[1:], nil
}

// cutQuoted appends to word the text up to the closing quote, and returns the rest. unescape decodes one backslash escape.
func cutQuoted(word *strings.Builder, text string, quote byte, unescape func(string) (piece, rest string)) (string, error) {
	for text != "" {
		switch {
		case text[0] == quote:
			return text[1:], nil
		case text[0] == '\\' && len(text) > 1:
			var piece string
			piece, text = unescape(text)
			word.WriteString(piece)
		default:
			word.WriteByte(text[0])
			text = text[1:]
		}
	}
	return "", errOpenQuote
}

func unescapeInDoubleQuotes(text string) (piece, rest string) {
	switch text[1] {
	case '"', '\\', '$', '`':
		return text[1:2], text[2:]
	case 'n': // .env files; a shell would have doubled the backslash
		return "\n", text[2:]
	case '\n':
		return "", text[2:]
	}
	return text[:2], text[2:]
}

func unescapeAsC(text string) (piece, rest string) {
	if text[1] == 'E' || text[1] == 'e' {
		return "\x1b", text[2:]
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, '\'')
	switch {
	case err != nil:
		return text[1:2], text[2:]
	case multibyte:
		return string(r), rest
	}
	return string([]byte{byte(r)}), rest
}
