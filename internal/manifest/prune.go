package manifest

import (
	"bytes"
	"reflect"
)

// shape holds the keys that we read below some point of an object. Nil means everything.
type shape map[string]shape

// objectShape joins the shapes of all kinds, since an item's kind is not known until it is parsed.
func objectShape() shape {
	all := shape{"items": nil}
	for _, t := range []reflect.Type{
		reflect.TypeFor[Pod](), reflect.TypeFor[Service](), reflect.TypeFor[Workload](), reflect.TypeFor[Node](),
	} {
		all.add(t)
	}
	return all
}

func skimShape() shape {
	return objectShape().without("annotations", "resources", "volumeMounts", "securityContext",
		"containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses", "podIPs")
}

func (s shape) without(keys ...string) shape {
	for _, key := range keys {
		delete(s, key)
	}
	for _, below := range s {
		below.without(keys...)
	}
	return s
}

func (s shape) add(t reflect.Type) {
	for name, i := range fieldsOf(t) {
		field := t.Field(i).Type
		for field.Kind() == reflect.Pointer || field.Kind() == reflect.Slice {
			field = field.Elem()
		}
		if field.Kind() != reflect.Struct || field == reflect.TypeFor[IntOrString]() {
			s[name] = nil
			continue
		}
		if s[name] == nil {
			s[name] = shape{}
		}
		s[name].add(field)
	}
}

// prune drops, by indentation alone, the lines of list items that are not wanted. That
// is most of a pod, and parsing is most of our time. What is not plain block style stays.
func prune(items []byte, wanted shape) []byte {
	type level struct {
		column int
		keys   shape // Nil inside a value that is kept or dropped whole.
		drop   bool
	}
	kept := make([]byte, 0, len(items)/2)
	stack := []level{{column: -1, keys: wanted}}
	for line := range bytes.Lines(items) {
		indent := indentOf(line)
		dashed := startsWithWord(line[indent:], "-")
		blank := isBlank(line)
		// A list's dashes may stand in the column of its key.
		for top := stack[len(stack)-1]; !blank && (top.column > indent || top.column == indent && !dashed); top = stack[len(stack)-1] {
			stack = stack[:len(stack)-1]
		}
		if top := stack[len(stack)-1]; !blank && top.keys != nil {
			column := indent
			if dashed {
				column += 1 + indentOf(line[indent+1:])
			}
			key, opensBlock := plainKey(line[column:])
			below, known := top.keys[string(key)]
			if key == nil {
				return items
			}
			if !opensBlock {
				below = nil
			}
			stack = append(stack, level{column, below, !known && !dashed})
		}
		if !stack[len(stack)-1].drop {
			kept = append(kept, line...)
		}
	}
	return kept
}

// plainKey returns the unquoted key that text starts with, and whether no value follows on its line.
func plainKey(text []byte) (key []byte, opensBlock bool) {
	end := bytes.IndexByte(text, ':')
	if end <= 0 || !startsWithWord(text[end:], ":") || bytes.ContainsAny(text[:end], "\"'{[<&*!?|>#\t ") {
		return nil, false
	}
	return text[:end], isBlank(text[end+1:])
}
