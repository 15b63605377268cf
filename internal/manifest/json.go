package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonStream hands a list's items to the queue one by one, so that the list is never in memory whole.
type jsonStream struct {
	*json.Decoder
	in *countingReader
	q  *queue
}

// readJSON reads values until the input ends or goes on as YAML. It returns the rest, and the line where that starts.
func readJSON(r io.Reader, q *queue) (rest io.Reader, line int, err error) {
	in := &countingReader{r: r}
	s := jsonStream{json.NewDecoder(in), in, q}
	for err == nil && s.More() && !s.atYAML() {
		err = s.document()
	}
	if err == nil && !s.atYAML() { // the input's end, a read error or a stray bracket
		if _, err = s.Token(); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case q.err != nil || err == nil:
		return io.MultiReader(s.Buffered(), r), s.line(), err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the JSON ends early: is the file cut short?")
	case isSyntax:
		return nil, 0, fmt.Errorf("not valid JSON, at or after line %d: %w", s.line(), err)
	}
	return nil, 0, atLine(s.line(), err)
}

// atYAML reports whether a --- or a comment comes next.
func (s jsonStream) atYAML() bool {
	var next [1]byte
	_, _ = s.Buffered().Read(next[:]) // More has buffered it
	return next[0] == '-' || next[0] == '#'
}

// document reads one top-level array or object.
func (s jsonStream) document() error {
	line := s.line()
	s.in.objectBytes = 0
	opener, err := s.Token()
	switch {
	case err != nil:
		return err
	case opener == json.Delim('['):
		return s.items(header{})
	case opener != json.Delim('{'):
		return errors.New("not valid JSON: want an object or an array")
	}
	text, err := s.fields(true)
	if err != nil {
		return err
	}
	return s.q.add(func() ([]Object, error) { return objectsOf(source{text: text, line: line}, header{}, 0, nil) })
}

// fields reads the rest of an object and returns it as JSON. If streamItems is set, its items go to the queue.
func (s jsonStream) fields(streamItems bool) (json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	for s.More() {
		token, err := s.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string) // the decoder refuses any other key
		var value json.RawMessage
		if key == "items" && streamItems {
			streamItems = false
			value, err = s.itemsField(fields)
		} else {
			err = s.Decode(&value)
		}
		if err != nil {
			return nil, err
		}
		fields[key] = value
	}
	if _, err := s.Token(); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// itemsField reads the value of "items". An array is streamed, and an empty one is returned in its place.
func (s jsonStream) itemsField(earlier map[string]json.RawMessage) (json.RawMessage, error) {
	token, err := s.Token()
	switch {
	case err != nil:
		return nil, err
	case token == json.Delim('{'):
		return s.fields(false)
	case token != json.Delim('['):
		return json.Marshal(token)
	}
	var list header // stays empty if the kind comes after the items, as kubectl prints it
	_ = json.Unmarshal(earlier["apiVersion"], &list.APIVersion)
	_ = json.Unmarshal(earlier["kind"], &list.Kind)
	return json.RawMessage("[]"), s.items(list.item())
}

// items reads the rest of an array.
func (s jsonStream) items(implied header) error {
	for s.More() {
		var text json.RawMessage
		if err := s.Decode(&text); err != nil {
			return err
		}
		s.in.objectBytes = 0
		item := source{text: text, line: s.line() - countLines(text)}
		if err := s.q.add(func() ([]Object, error) { return objectsOfItem(item, implied, nil) }); err != nil {
			return err
		}
	}
	_, err := s.Token()
	return err
}

// line is the line that the decoder has reached. It is cheap, as the text is read ahead by only a few KiB.
func (s jsonStream) line() int {
	var unread lineCounter
	_, _ = io.Copy(&unread, s.Buffered()) // neither side can fail
	return 1 + s.in.lines - int(unread)
}

// countingReader counts lines and enforces MaxObjectBytes, neither of which json.Decoder does.
type countingReader struct {
	r           io.Reader
	lines       int
	objectBytes int // read since the current object began
}

func (c *countingReader) Read(p []byte) (int, error) {
	if c.objectBytes > MaxObjectBytes {
		return 0, errObjectSize
	}
	n, err := c.r.Read(p)
	c.lines += countLines(p[:n])
	c.objectBytes += n
	return n, err
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(countLines(p))
	return len(p), nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
