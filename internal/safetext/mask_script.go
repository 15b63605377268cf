package safetext

import "strings"

// scriptWord is a shell word without its quotes. origin holds the offset in
// the script of each byte.
type scriptWord struct {
	value  []byte
	origin []int
}

// markScript reads text as shell commands and marks their secrets in place.
func markScript(script marked, depth int) {
	if depth > maxScriptDepth {
		script.hideAll()
		return
	}
	for _, command := range splitScript(script.text) {
		words := make([]marked, len(command))
		for i, word := range command {
			words[i] = newMarked(string(word.value))
		}
		markCommand(words, depth)
		for i, word := range command {
			word.copyMarks(words[i], script)
		}
	}
}

// copyMarks carries the marks of the unquoted word back to the script.
func (w scriptWord) copyMarks(unquoted, script marked) {
	for i, offset := range w.origin {
		if !unquoted.secret[i] {
			continue
		}
		script.secret[offset] = true
		if offset > 0 && script.text[offset-1] == '\\' {
			script.secret[offset-1] = true
		}
	}
}

// scriptSplitter knows quotes, escapes and command separators, which is enough
// to find a flag's value. It accepts any text.
type scriptSplitter struct {
	script   string
	commands [][]scriptWord
	command  []scriptWord
	word     scriptWord
	// outer holds the commands that a $(...) interrupted.
	outer [][]scriptWord
}

func splitScript(script string) [][]scriptWord {
	s := scriptSplitter{script: script}
	for at := 0; at < len(script); at++ {
		switch c := script[at]; {
		case c == '\\' && at+1 < len(script):
			at++
			if script[at] != '\n' {
				s.take(at)
			}
		case c == '\'' || c == '"':
			at = s.takeQuoted(at)
		case c == '(':
			s.endWord()
			s.outer = append(s.outer, s.command)
			s.command = nil
		case c == ')' && len(s.outer) > 0:
			s.resumeOuter()
		case strings.IndexByte(";|&)`\n", c) >= 0 && !isRedirection(script, at):
			s.endCommand()
		case strings.IndexByte(whiteSpace+"<>", c) >= 0:
			s.endWord()
		default:
			s.take(at)
		}
	}
	for len(s.outer) > 0 {
		s.resumeOuter()
	}
	s.endCommand()
	return s.commands
}

func isRedirection(script string, at int) bool {
	return script[at] == '&' && at > 0 && script[at-1] == '>'
}

func (s *scriptSplitter) take(at int) {
	s.word.value = append(s.word.value, s.script[at])
	s.word.origin = append(s.word.origin, at)
}

// takeQuoted returns the offset of the closing quote.
func (s *scriptSplitter) takeQuoted(open int) int {
	quote, at := s.script[open], open+1
	for ; at < len(s.script) && s.script[at] != quote; at++ {
		if quote == '"' && s.script[at] == '\\' && at+1 < len(s.script) && strings.IndexByte("\"\\$`", s.script[at+1]) >= 0 {
			at++
		}
		s.take(at)
	}
	return at
}

func (s *scriptSplitter) endWord() {
	if len(s.word.value) > 0 {
		s.command = append(s.command, s.word)
	}
	s.word = scriptWord{}
}

func (s *scriptSplitter) endCommand() {
	s.endWord()
	if len(s.command) > 0 {
		s.commands = append(s.commands, s.command)
	}
	s.command = nil
}

func (s *scriptSplitter) resumeOuter() {
	s.endCommand()
	last := len(s.outer) - 1
	s.command = s.outer[last]
	s.outer = s.outer[:last]
}
