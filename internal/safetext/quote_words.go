package safetext

import (
	"regexp"
	"strings"
)

const (
	quotes = "\"'`"
	// maxLookAhead keeps the cost linear in a text that has no spaces or closing quotes.
	maxLookAhead = 1 << 10
)

var (
	// lexeme matches a colour code or an escape, which count as a gap, or else a URL or a word.
	lexeme = regexp.MustCompile(`((?:\x1b|\\(?:x1[bB]|u001[bB]|033))\[[0-9;]*[a-zA-Z]|\\[nrt])` +
		`|[a-zA-Z][\w+.-]*://[^\s"<>\\]*` +
		"|[^\\s\\x00-\\x1f\"'`\\\\,;:=()[\\]{}<>]+(?:'(?:s|t|re|ll|ve)\\b)?")
	// arguments is what follows the name of a function or a program.
	arguments = regexp.MustCompile(`^(\(["')]| --?[a-zA-Z])`)
	// memberEnd is what follows a key in JSON, or in a dictionary as Python or PHP prints it.
	memberEnd = regexp.MustCompile(`^\\*["'] ?(:|=>)`)
)

// word is a run of text between spaces, quotes, brackets and separators. A URL is one word.
type word struct {
	text       string
	start, end int
	// gap is the punctuation and space before it, and rest the start of all that follows it.
	gap, rest string
	// inData is true among a call's arguments, in a list or a struct, and in a quoted text that is no sentence.
	inData bool
}

func splitWords(text string) (words []word) {
	var open nesting
	var gap strings.Builder
	at := 0
	for _, match := range lexeme.FindAllStringSubmatchIndex(text, -1) {
		start, end := match[0], match[1]
		gap.WriteString(text[at:start])
		if at = end; match[2] >= 0 {
			if text[end-2] == '\\' {
				gap.WriteByte(' ')
			}
			continue
		}
		if trimmed := strings.TrimRight(text[start:end], ".!?,:;')]}"); trimmed != "" {
			end = start + len(trimmed)
			at = end
		}
		w := word{text: text[start:end], start: start, end: end, gap: gap.String(), rest: text[end:min(end+maxLookAhead, len(text))]}
		open.follow(w)
		w.inData = open.holdsData()
		words = append(words, w)
		gap.Reset()
	}
	return words
}

func (w word) isQuoted() bool { return w.gap != "" && strings.Contains(quotes, w.gap[len(w.gap)-1:]) }

// quotedText is from a quoted word to the closing quote.
func (w word) quotedText() string {
	return w.text + strings.TrimRight(w.rest[:until(w.rest, 0, w.gap[len(w.gap)-1:]+"\n")], `\`)
}

// isLiteral reports whether the word is alone between its quotes.
func (w word) isLiteral() bool { return w.isQuoted() && !strings.Contains(w.quotedText(), " ") }

// isMember reports whether the word is the key in {"key": ...}.
func (w word) isMember() bool {
	return w.isQuoted() && strings.ContainsAny(w.gap, "{[,\n") && memberEnd.MatchString(w.rest)
}

// isAssigned reports whether the word is the second of name=value or user:password.
func (w word) isAssigned() bool {
	return strings.HasSuffix(strings.TrimRight(w.gap, " >"), "=") || w.gap == ":"
}

// isSetting reports whether the word is the first of name=value, and not base64 followed by its padding.
func (w word) isSetting() bool {
	return !w.isAssigned() && len(w.rest) > 1 && w.rest[0] == '=' && !strings.ContainsAny(w.rest[1:2], "=,"+whiteSpace)
}

// isLabel reports whether a colon follows the word, as in "database: connection refused".
func (w word) isLabel() bool { return !w.isAssigned() && strings.HasPrefix(w.rest, ":") }

// isCallee reports whether the word is a function before its arguments, or a program before its flags.
func (w word) isCallee() bool { return !w.isAssigned() && arguments.MatchString(w.rest) }

func (w word) isTag() bool { return strings.HasSuffix(w.gap, "<") }

// isPath reports whether the word is like /orders/7 or example.com/orders/7.
func (w word) isPath() bool {
	first, _, found := strings.Cut(w.text, "/")
	afterHost := strings.Contains(first, ".") || w.gap == ":" && isNumber(first)
	return found && !w.isTag() && (first == "" || afterHost) && !quantity.MatchString(w.text)
}

// endOfRun is the offset of the next space or quote. A secret may contain any other character, so it is hidden up to there.
func (w word) endOfRun() int {
	run := w.rest[:until(w.rest, 0, whiteSpace+quotes+"<\x1b")]
	return w.end + len(strings.TrimRight(run, `.,;:([{)]}\`))
}

// endOfValue is endOfRun, except that a quoted value runs to its closing quote.
func (w word) endOfValue() int {
	if w.isQuoted() {
		return w.start + len(w.quotedText())
	}
	return w.endOfRun()
}

// nesting is the brackets and quotes that are open on a line, the innermost last.
type nesting []enclosure

type enclosure struct {
	closer byte
	isData bool
}

func (n nesting) holdsData() bool { return len(n) > 0 && n[len(n)-1].isData }

// follow opens and closes the brackets and quotes in the gap before a word.
func (n *nesting) follow(w word) {
	for i := range len(w.gap) {
		switch c := w.gap[i]; {
		case c == '\n':
			*n = nil
		case len(*n) > 0 && c == (*n)[len(*n)-1].closer:
			*n = (*n)[:len(*n)-1]
		case c == '{':
			*n = append(*n, enclosure{'}', true})
		case c == '[':
			*n = append(*n, enclosure{']', !isBracketedMessage(w)})
		case c == '(':
			isCall := i == 0 || w.gap[i-1] == '=' || strings.HasPrefix(w.rest, ",")
			*n = append(*n, enclosure{')', isCall})
		case i == len(w.gap)-1 && w.isQuoted():
			isMemberValue := memberEnd.MatchString(w.gap) || w.gap == `="`
			*n = append(*n, enclosure{c, !isMemberValue && !isSentence(w.quotedText())})
		}
	}
}

// isBracketedMessage tells a log's [worker] and [Request failed: no route] from a list.
func isBracketedMessage(w word) bool {
	inside := w.rest[:until(w.rest, 0, "]\n")]
	return inside == "" || strings.Contains(inside, ": ")
}

// isSentence tells a quoted message from a passphrase: at least half of its words are common ones.
func isSentence(text string) bool {
	words := strings.Fields(text)
	common := 0
	for _, word := range words {
		if isCommon(word) {
			common++
		}
	}
	return len(words) > 1 && 2*common >= len(words)
}
