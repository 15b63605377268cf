package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// wholeListBytes is the size up to which a List is parsed whole, so that aliases may
	// reach across its items. Longer ones come from kubectl, which writes none.
	wholeListBytes = 1 << 20
	// batchBytes of a longer List's items are parsed at a time.
	batchBytes = 64 << 10
)

// yamlSplitter cuts YAML by its lines into documents, and a long List into batches of items,
// since the YAML library can only parse a document whole.
type yamlSplitter struct {
	q      *queue
	wanted shape
	yamlDocument
}

// yamlDocument is the document being read.
type yamlDocument struct {
	text      []byte
	startLine int

	inItems    bool
	itemsStart int    // Where in text the items not yet handed on begin.
	itemsLine  int    // The line of itemsStart.
	itemIndent int    // The column of the items' dashes; -1 before the first.
	split      bool   // Whether some items were handed on.
	implied    header // For items that have no kind of their own.
}

func splitYAML(in *bufio.Reader, line int, wanted shape, q *queue) error {
	s := &yamlSplitter{q: q, wanted: wanted, yamlDocument: yamlDocument{startLine: line}}
	var text []byte
	for ; ; line++ {
		var readErr error
		text, readErr = readLine(in, text[:0])
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return atLine(line, readErr)
		}
		// Files joined with cat keep their byte order marks.
		if err := s.addLine(bytes.TrimPrefix(text, []byte(byteOrderMark)), line); err != nil {
			return err
		}
		if readErr != nil {
			return s.endDocument(line)
		}
	}
}

func readLine(in *bufio.Reader, text []byte) ([]byte, error) {
	for len(text) <= MaxObjectBytes {
		part, err := in.ReadSlice('\n')
		text = append(text, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return text, err
		}
	}
	return nil, errObjectSize
}

func (s *yamlSplitter) addLine(text []byte, line int) error {
	var err error
	switch {
	case startsWithWord(text, "---"):
		err = s.endDocument(line)
	case startsWithWord(text, "..."):
		return s.endDocument(line + 1)
	case bytes.HasPrefix(text, []byte("%YAML")):
		text = []byte{'\n'}
	case s.inItems:
		err = s.beforeItemLine(text, line)
	}
	s.text = append(s.text, text...)
	if len(s.text) > MaxObjectBytes {
		return atLine(s.startLine, errObjectSize)
	}
	if startsWithWord(text, "items:") && isBlank(text[len("items:"):]) {
		s.inItems = true
		s.itemsStart = len(s.text)
		s.itemsLine = line + 1
		s.itemIndent = -1
	}
	return err
}

// beforeItemLine hands on the items so far, if the line starts another or ends them all.
func (s *yamlSplitter) beforeItemLine(text []byte, line int) error {
	indent := indentOf(text)
	if s.itemIndent >= 0 && indent > s.itemIndent || isBlank(text) {
		return nil
	}
	if s.itemIndent < 0 {
		s.itemIndent = indent
	}
	s.inItems = indent == s.itemIndent && startsWithWord(text[indent:], "-")
	size := len(s.text) - s.itemsStart
	if size >= wholeListBytes || s.split && (size >= batchBytes || !s.inItems) {
		return s.flushItems(line)
	}
	return nil
}

func (s *yamlSplitter) flushItems(nextLine int) error {
	if !s.split {
		var list header
		if root, err := parseYAML(s.text[:s.itemsStart], s.startLine); err == nil && root != nil && root.decode(&list) == nil {
			s.implied = list.item()
		}
	}
	text := bytes.Clone(s.text[s.itemsStart:])
	line := s.itemsLine
	implied := s.implied
	s.text = s.text[:s.itemsStart]
	s.itemsLine = nextLine
	s.split = true
	return s.q.add(func() ([]Object, error) {
		if objects, err := decodeItems(prune(text, s.wanted), line, implied); err == nil {
			return objects, nil
		}
		return decodeItems(text, line, implied) // For true line numbers, or an anchor that was pruned.
	})
}

func decodeItems(text []byte, line int, implied header) (objects []Object, err error) {
	batch, err := parseYAML(text, line)
	if err != nil || batch == nil {
		return nil, err
	}
	items, err := batch.items()
	for i := 0; err == nil && i < len(items); i++ {
		objects, err = objectsOfItem(items[i], implied, objects)
	}
	return objects, err
}

func (s *yamlSplitter) endDocument(nextLine int) error {
	if s.inItems && s.split {
		if err := s.flushItems(nextLine); err != nil {
			return err
		}
	}
	text, line := s.text, s.startLine
	wasLongList := s.split
	s.yamlDocument = yamlDocument{startLine: nextLine}
	return s.q.add(func() ([]Object, error) {
		root, err := parseYAML(text, line)
		if err != nil || root == nil {
			return nil, err
		}
		if key := root.repeatedHeaderKey(); key != nil {
			const hint = "are these two files, joined with no line of --- between them?"
			return nil, atLine(key.line(), fmt.Errorf("the key %s is repeated; %s", key.node.Value, hint))
		}
		var h header
		if wasLongList && root.decode(&h) == nil && h.Kind == "" && h.APIVersion != "" {
			return nil, atLine(line, errListCutShort)
		}
		return objectsOf(*root, header{}, 0, nil)
	})
}

// repeatedHeaderKey finds the start of a second object within a document, which would replace the first.
func (y yamlSource) repeatedHeaderKey() *yamlSource {
	seen := false
	for i := 0; y.isObject() && i < len(y.node.Content); i += 2 {
		key := y.at(y.node.Content[i])
		isKind := key.node.Value == "kind"
		if isKind && seen {
			return &key
		}
		seen = seen || isKind
	}
	return nil
}

func startsWithWord(text []byte, word string) bool {
	if len(text) < len(word) || string(text[:len(word)]) != word {
		return false
	}
	return len(text) == len(word) || strings.IndexByte(" \t\r\n", text[len(word)]) >= 0
}

func indentOf(text []byte) int {
	n := 0
	for n < len(text) && text[n] == ' ' {
		n++
	}
	return n
}

// isBlank reports whether a line holds at most a comment.
func isBlank(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || text[0] == '#'
}

// parseYAML parses one document that starts at line. An empty one gives nil.
func parseYAML(text []byte, line int) (*yamlSource, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		// The library stops after the first value, whatever follows it.
		err = decoder.Decode(new(yaml.Node))
		if err == nil {
			return nil, atLine(line, errors.New("documents must be separated by a line of ---, ended by LF or CRLF"))
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, yamlError(err, text, line)
	}
	if len(document.Content) == 0 || isNull(document.Content[0]) {
		return nil, nil
	}
	root := &yamlSource{document.Content[0], line - 1}
	if err := new(expansion).measure(root.node, 0, false); err != nil {
		return nil, atLine(line, err)
	}
	return root, nil
}

// yamlError moves the library's line number from the piece to the file.
func yamlError(err error, text []byte, line int) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, reason, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(number); err == nil {
			line += n - 1
			message = reason
		}
	}
	if strings.Contains(message, "exceeded max depth") {
		return atLine(line, errDepth)
	}
	return fmt.Errorf("line %d: not valid YAML: %.200s%s", line, message, likelyCause("\n"+string(text)))
}

// likelyCause names what the library's messages do not, and an editor does not show.
func likelyCause(text string) string {
	for _, c := range []struct{ mark, cause string }{
		{"\n```", "take away the Markdown fence"},
		{"\n//", "neither YAML nor JSON has // comments"},
		{"\n\t", "indent with spaces, not tabs"},
		{"\u00a0", "it holds a no-break space, as text from a web page does"},
		{"{{", "if this is a Helm template, render it with `helm template` first"},
	} {
		if strings.Contains(text, c.mark) {
			return " (" + c.cause + ")"
		}
	}
	return ""
}

// expansion counts the values that aliases stand for.
type expansion struct{ aliased int }

// measure enforces the limits on nesting and aliases, so that no later walk need. An alias
// that contains itself runs into one of them.
func (e *expansion) measure(node *yaml.Node, depth int, aliased bool) error {
	if aliased {
		e.aliased++
	}
	switch {
	case depth > MaxDepth:
		return errDepth
	case e.aliased > MaxAliasedValues:
		return errAliases
	case node.Alias != nil:
		return e.measure(node.Alias, depth, true)
	}
	for _, child := range node.Content {
		if err := e.measure(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}
