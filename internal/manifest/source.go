package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"sigs.k8s.io/yaml"
)

// source is one document or list item as JSON, with its place in the file.
type source struct {
	text   []byte
	line   int
	inList bool // line is where the enclosing list starts
}

func (s source) isObject() bool { return s.text[0] == '{' }

func (s source) place() string {
	if s.inList {
		return fmt.Sprint("in the list at line ", s.line)
	}
	return fmt.Sprint("at line ", s.line)
}

// name is the object's name in quotes and after a space, or empty, for error messages.
func (s source) name() string {
	var object struct{ Metadata struct{ Name string } }
	if json.Unmarshal(s.text, &object) != nil || object.Metadata.Name == "" {
		return ""
	}
	return fmt.Sprintf(" %+.63q", object.Metadata.Name)
}

// decode fills a struct. It accepts a number or a boolean where text belongs, as in `value: 8080`.
func decode[T any](s source, into *T) error {
	err := json.Unmarshal(s.text, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Type.Kind() == reflect.String {
		err = yaml.Unmarshal(s.text, into) // converts scalars to the field's type, at many times the cost
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s must be %s", mismatch.Field, describe(mismatch.Type))
	}
	return err
}

// items returns a list's items, or an array's elements. A scalar has none.
func (s source) items() ([]source, error) {
	var list struct {
		Items []json.RawMessage `json:"items"`
	}
	if !s.isObject() {
		_ = json.Unmarshal(s.text, &list.Items)
	} else if err := decode(s, &list); err != nil {
		return nil, atLine(s.line, err)
	}
	items := make([]source, len(list.Items))
	for i, item := range list.Items {
		items[i] = source{text: item, line: s.line, inList: s.isObject() || len(items) > 1}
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
