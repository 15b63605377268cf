package layout

import (
	"strings"

	"podtriage/internal/safetext"
)

// WrapCommand breaks a shell command with backslashes, outside quotes, so that it still runs when pasted.
func WrapCommand(command string, width int) []string {
	const indent, continued = "  ", ` \`
	command = safetext.Escape(command)
	if Width(command) <= width {
		return []string{command}
	}
	lines := fill(shellWords(command), width-len(continued), width-len(continued)-len(indent))
	for i := range lines {
		if i > 0 {
			lines[i] = indent + lines[i]
		}
		if i < len(lines)-1 {
			lines[i] += continued
		}
	}
	return lines
}

// FoldCommand is WrapCommand for paper, where a line cannot scroll: it also breaks a quoted word that is too long,
// such as a JSON patch. It closes the quotes and opens them again, so the shell joins the pieces.
func FoldCommand(command string, width int) []string {
	const closing = len(`'\`)
	var lines []string
	for _, line := range WrapCommand(command, width) {
		for Width(line) > width {
			cut := lastQuotedCut(line, width-closing)
			if cut == 0 {
				break
			}
			lines = append(lines, line[:cut]+`'\`)
			line = "'" + line[cut:]
		}
		lines = append(lines, line)
	}
	return lines
}

// lastQuotedCut finds the last place within width that lies inside single quotes, by preference after a comma.
// Double quotes are left whole, as they may hold a $VARIABLE. It gives 0 if there is no such place.
func lastQuotedCut(line string, width int) (cut int) {
	var state quoting
	afterComma := 0
	for i, char := range line {
		if Width(line[:i]) > width || state.startsComment(line[i:]) {
			break
		}
		if state.quote == '\'' && i > 1 && line[i-1] != '\'' && char != '\'' {
			cut = i
			if line[i-1] == ',' && i > width/2 {
				afterComma = i
			}
		}
		state.read(char)
	}
	if afterComma > 0 {
		cut = afterComma
	}
	return cut
}

// quoting follows the shell's quotes and backslashes through a command.
type quoting struct {
	quote   rune // the one that is open, or 0
	escaped bool // the last character was a backslash that counts
}

func (q *quoting) read(char rune) {
	switch {
	case q.escaped:
		q.escaped = false
	case char == '\\' && q.quote != '\'':
		q.escaped = true
	case char == q.quote:
		q.quote = 0
	case q.quote == 0 && (char == '\'' || char == '"'):
		q.quote = char
	}
}

func (q *quoting) bare() bool { return q.quote == 0 && !q.escaped }

func (q *quoting) startsComment(rest string) bool { return q.bare() && strings.HasPrefix(rest, " #") }

// shellWords splits at the spaces where a line may be continued. A comment stays with the word before it.
func shellWords(command string) []string {
	var words []string
	var state quoting
	start := 0
	for i, char := range command {
		if state.startsComment(command[i:]) {
			break
		}
		if state.bare() && char == ' ' {
			words = append(words, command[start:i])
			start = i + 1
		}
		state.read(char)
	}
	return append(words, command[start:])
}
