package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// wholeListBytes is the size up to which a List is parsed whole, so that aliases may reach across
// its items. Longer ones come from kubectl, which writes no aliases.
const wholeListBytes = 1 << 20

// yamlDocument collects the lines of one document. It hands a long List to the queue item by item,
// since the library parses only whole documents, and needs some 50 times their size in memory.
type yamlDocument struct {
	q         *queue
	text      []byte
	startLine int
	hasKind   bool

	inItems    bool
	itemsStart int    // the offset in text of the items that are not queued yet
	itemsLine  int    // the line at that offset
	itemIndent int    // the column of the items' dashes; -1 before the first
	streaming  bool   // some items have been queued
	implied    header // for items that have no kind of their own
}

// readYAML reads documents from r, whose first line has the given number.
func readYAML(r io.Reader, line int, q *queue) error {
	document := &yamlDocument{q: q, startLine: line}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxObjectBytes)
	for ; lines.Scan() && lines.Err() == nil; line++ {
		text := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")) // files joined with cat keep their byte order marks
		if err := document.addLine(text, line); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return atLine(line, errObjectSize)
	case err != nil:
		return atLine(line, err)
	}
	return document.end(line)
}

func (d *yamlDocument) addLine(text []byte, line int) error {
	var err error
	switch {
	case startsWithWord(text, "---"):
		err = d.end(line)
	case startsWithWord(text, "..."):
		return d.end(line + 1)
	case bytes.HasPrefix(text, []byte("%YAML")): // the library refuses version 1.2
		text = nil
	case d.inItems:
		err = d.beforeItemLine(text, line)
	}
	d.text = append(append(d.text, text...), '\n')
	switch {
	case len(d.text) > MaxObjectBytes:
		return atLine(d.startLine, errObjectSize)
	case startsWithWord(text, "kind:") && d.hasKind: // the second object would silently replace the first
		return atLine(line, errors.New("the key kind is repeated; are these two files, joined with no line of --- between them?"))
	case startsWithWord(text, "kind:"):
		d.hasKind = true
	case startsWithWord(text, "items:") && isBlank(text[len("items:"):]):
		d.inItems = true
		d.itemsStart = len(d.text)
		d.itemsLine = line + 1
		d.itemIndent = -1
	}
	return err
}

// beforeItemLine queues the items so far, if the List is long and this line starts another item or ends them all.
func (d *yamlDocument) beforeItemLine(text []byte, line int) error {
	indent := len(text) - len(bytes.TrimLeft(text, " "))
	if d.itemIndent >= 0 && indent > d.itemIndent || isBlank(text) {
		return nil
	}
	if d.itemIndent < 0 {
		d.itemIndent = indent
	}
	d.inItems = indent == d.itemIndent && startsWithWord(text[indent:], "-")
	if d.streaming || len(d.text)-d.itemsStart >= wholeListBytes {
		return d.queueItems(line)
	}
	return nil
}

func (d *yamlDocument) queueItems(nextLine int) error {
	if !d.streaming {
		d.streaming = true
		var list header
		if head, err := parseDocument(d.text[:d.itemsStart], d.startLine); err == nil && decode(head, &list) == nil {
			d.implied = list.item()
		}
	}
	text := bytes.Clone(d.text[d.itemsStart:])
	line, implied := d.itemsLine, d.implied
	d.text = d.text[:d.itemsStart]
	d.itemsLine = nextLine
	return d.q.add(func() (objects []Object, err error) {
		array, err := parseItems(text, line)
		if err != nil {
			return nil, err
		}
		items, err := array.items()
		for i := 0; err == nil && i < len(items); i++ {
			objects, err = objectsOfItem(items[i], implied, objects)
		}
		return objects, err
	})
}

// end queues the document, and starts the next one.
func (d *yamlDocument) end(nextLine int) error {
	if d.inItems && d.streaming {
		if err := d.queueItems(nextLine); err != nil {
			return err
		}
	}
	ended := *d
	*d = yamlDocument{q: d.q, startLine: nextLine}
	return d.q.add(func() ([]Object, error) {
		root, err := parseDocument(ended.text, ended.startLine)
		if err != nil || string(root.text) == "null" {
			return nil, err
		}
		var h header
		if ended.streaming && decode(root, &h) == nil && h.Kind == "" && h.APIVersion != "" {
			return nil, atLine(root.line, errListCutShort)
		}
		return objectsOf(root, header{}, 0, nil)
	})
}

func startsWithWord(text []byte, word string) bool {
	rest, found := bytes.CutPrefix(text, []byte(word))
	return found && (len(rest) == 0 || strings.IndexByte(" \t\r", rest[0]) >= 0)
}

// isBlank reports whether a line holds at most a comment.
func isBlank(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || text[0] == '#'
}
