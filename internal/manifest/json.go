package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
)

// jsonSplitter cuts JSON into values: documents, and the items of a list. It drops the
// indentation, which is two thirds of kubectl's output, and leaves the rest to encoding/json.
type jsonSplitter struct {
	in   *bufio.Reader
	q    *queue
	line int
}

// splitJSON reads values until the input ends or goes on as YAML, and returns the line it reached.
func splitJSON(in *bufio.Reader, q *queue) (int, error) {
	s := &jsonSplitter{in: in, q: q, line: 1}
	for {
		c, err := s.peek()
		switch {
		case errors.Is(err, io.EOF):
			return s.line, nil
		case err != nil:
		case c == '[':
			err = s.array(header{})
		case c == '{':
			err = s.document()
		case c == '-' || c == '#':
			return s.line, nil
		default:
			err = s.unexpected(c)
		}
		if errors.Is(err, io.EOF) {
			err = atLine(s.line, errors.New("the JSON ends early: is the file cut short?"))
		}
		if err != nil {
			return s.line, err
		}
	}
}

// document reads an object, handing on its items one by one if it has any.
func (s *jsonSplitter) document() error {
	line := s.line
	text := []byte{'{'}
	hadItems := false
	err := s.elements('}', func() (err error) {
		if len(text) > 1 {
			text = append(text, ',')
		}
		start := len(text)
		text, err = s.value(text)
		if err != nil {
			return err
		}
		isItems := !hadItems && string(text[start:]) == `"items"`
		if err := s.expect(':'); err != nil {
			return err
		}
		text = append(text, ':')
		if c, _ := s.peek(); !isItems || c != '[' {
			text, err = s.value(text)
			return err
		}
		text = append(text, "[]"...)
		hadItems = true
		var list header
		_ = json.Unmarshal(append(bytes.Clone(text), '}'), &list) // A fault shows when the whole is decoded.
		return s.array(list.item())
	})
	if err != nil {
		return err
	}
	return s.emit(append(text, '}'), line, func(document source) ([]Object, error) { return objectsOf(document, header{}, 0, nil) })
}

func (s *jsonSplitter) array(implied header) error {
	size := 0
	return s.elements(']', func() error {
		line := s.line
		text, err := s.value(make([]byte, 0, size))
		if err != nil {
			return err
		}
		size = len(text)
		return s.emit(text, line, func(item source) ([]Object, error) { return objectsOfItem(item, implied, nil) })
	})
}

func (s *jsonSplitter) emit(text []byte, line int, decode func(source) ([]Object, error)) error {
	return s.q.add(func() ([]Object, error) {
		if !json.Valid(text) {
			return nil, fmt.Errorf("the object at line %d is not valid JSON: %w", line, json.Unmarshal(text, new(header)))
		}
		return decode(jsonSource{text, line})
	})
}

// elements calls read at each element between the bracket at hand and closer.
func (s *jsonSplitter) elements(closer byte, read func() error) error {
	_, _ = s.in.Discard(1)
	for first := true; ; first = false {
		c, err := s.peek()
		if err != nil || c == closer {
			_, _ = s.in.Discard(1)
			return err
		}
		if !first {
			if err := s.expect(','); err != nil {
				return err
			}
		}
		if _, err := s.peek(); err != nil {
			return err
		}
		if err := read(); err != nil {
			return err
		}
	}
}

// peek skips white space and returns the next byte.
func (s *jsonSplitter) peek() (byte, error) {
	for {
		c, err := s.in.ReadByte()
		switch {
		case err != nil:
			return 0, err
		case c == '\n':
			s.line++
		case c != ' ' && c != '\t' && c != '\r':
			return c, s.in.UnreadByte()
		}
	}
}

func (s *jsonSplitter) expect(want byte) error {
	c, err := s.peek()
	if err == nil && c != want {
		return s.unexpected(c)
	}
	_, _ = s.in.Discard(1)
	return err
}

func (s *jsonSplitter) unexpected(c byte) error {
	if c == '}' || c == ']' {
		return atLine(s.line, fmt.Errorf("not valid JSON: unexpected %q; is there a comma too many before it?", c))
	}
	return atLine(s.line, fmt.Errorf("not valid JSON: unexpected %+q", rune(c)))
}

// value appends the value at hand to text, up to the comma, colon or bracket after it.
func (s *jsonSplitter) value(text []byte) ([]byte, error) {
	start := len(text)
	var scan valueScanner
	for !scan.done {
		if _, err := s.in.Peek(1); err != nil {
			return nil, err
		}
		data, _ := s.in.Peek(s.in.Buffered())
		var used int
		text, used = scan.appendCompact(text, data)
		s.line += bytes.Count(data[:used], []byte{'\n'})
		_, _ = s.in.Discard(used)
		switch {
		case scan.depth > MaxDepth:
			return nil, atLine(s.line, errDepth)
		case len(text) > MaxObjectBytes:
			return nil, atLine(s.line, errObjectSize)
		case scan.done && len(text) == start:
			return nil, s.unexpected(data[used])
		}
	}
	return text, nil
}

// valueScanner finds the end of a value that may span many buffers.
type valueScanner struct {
	depth                   int
	quoted, escaped, spaced bool
	done                    bool
}

func (v *valueScanner) appendCompact(text, data []byte) ([]byte, int) {
	for i, c := range data {
		switch {
		case v.quoted:
			v.quoted = v.escaped || c != '"'
			v.escaped = !v.escaped && c == '\\'
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			if v.spaced {
				continue
			}
			// One space stays, so that "1 2" is not read as 12.
			text = append(text, ' ')
			v.spaced = true
			continue
		case c == '"':
			v.quoted = true
		case c == '{' || c == '[':
			v.depth++
			if v.depth > MaxDepth {
				return text, i
			}
		case v.depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']'):
			v.done = true
			return bytes.TrimRight(text, " "), i
		case c == '}' || c == ']':
			v.depth--
		}
		text = append(text, c)
		v.spaced = false
	}
	return text, len(data)
}

// jsonSource is valid JSON with no space around it.
type jsonSource struct {
	text  []byte
	start int
}

func (j jsonSource) line() int      { return j.start }
func (j jsonSource) isObject() bool { return j.text[0] == '{' }

func (j jsonSource) decode(into any) error {
	err := json.Unmarshal(j.text, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s must be %s", mismatch.Field, describe(mismatch.Type))
	}
	return err
}

func (j jsonSource) items() ([]source, error) {
	var list struct {
		Items []json.RawMessage `json:"items"`
	}
	if j.isObject() {
		if err := j.decode(&list); err != nil {
			return nil, atLine(j.start, err)
		}
	} else {
		_ = j.decode(&list.Items) // A scalar has no items.
	}
	items := make([]source, len(list.Items))
	for i, item := range list.Items {
		items[i] = jsonSource{item, j.start}
	}
	return items, nil
}

// describe names a type for someone who writes manifests.
func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false, with no quotes"
	case reflect.Int, reflect.Int64:
		return "a whole number, with no quotes, point or unit"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	default:
		return "a mapping"
	}
}
