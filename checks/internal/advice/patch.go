package advice

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Field is a field of a patch. It is printed as JSON for kubectl, or as YAML for a manifest.
type Field struct {
	key     string
	shape   shape
	scalar  struct{ json, yaml string }
	members []Field // of an object or a list
	inline  bool
	comment string
}

type shape int

const (
	scalarShape shape = iota
	objectShape
	listShape
)

func scalar(key, asJSON, asYAML string) Field {
	field := Field{key: key}
	field.scalar.json = asJSON
	field.scalar.yaml = asYAML
	return field
}

// String is any text.
func String(key, text string) Field {
	asJSON, _ := json.Marshal(text) // A string always encodes.
	return scalar(key, string(asJSON), strconv.Quote(text))
}

// Keyword is a fixed word of ours that YAML needs no quotes for.
func Keyword(key, word string) Field { return scalar(key, strconv.Quote(word), word) }

// Int is a whole number.
func Int(key string, n int) Field { return scalar(key, strconv.Itoa(n), strconv.Itoa(n)) }

// Bool is true or false.
func Bool(key string, b bool) Field { return scalar(key, strconv.FormatBool(b), strconv.FormatBool(b)) }

// Null removes a field in a patch. In a manifest it means that the field is absent.
func Null(key string) Field { return scalar(key, "null", "null") }

// Object holds fields.
func Object(key string, fields ...Field) Field {
	return Field{key: key, shape: objectShape, members: fields}
}

// List holds entries, each made by Entry.
func List(key string, entries ...Field) Field {
	return Field{key: key, shape: listShape, members: entries}
}

// Entry is an object in a List.
func Entry(fields ...Field) Field { return Object("", fields...) }

// Inline keeps the field on one line of YAML.
func (f Field) Inline() Field {
	f.inline = true
	return f
}

// Commented puts a comment after the key in YAML.
func (f Field) Commented(comment string) Field {
	f.comment = comment
	return f
}

// YAML prints fields as literal lines, to follow a sentence in a Fix.
func YAML(fields ...Field) string { return Literal(yamlLines(fields)...) }

// Literal marks lines of a script or a configuration file, to follow a sentence in a Fix.
func Literal(lines ...string) string { return "\n  " + strings.Join(lines, "\n  ") }

func yamlLines(fields []Field) []string {
	var lines []string
	for _, f := range fields {
		lines = append(lines, f.yamlLines()...)
	}
	return lines
}

func (f Field) yamlLines() []string {
	if f.shape == scalarShape || f.inline {
		return []string{f.inlineYAML()}
	}
	if f.key == "" {
		return yamlLines(f.members)
	}
	head := f.key + ":"
	if f.comment != "" {
		head += "  # " + f.comment
	}
	lines := []string{head}
	for _, member := range f.members {
		for i, line := range member.yamlLines() {
			indent := "  "
			if f.shape == listShape && i == 0 {
				indent = "- "
			}
			lines = append(lines, indent+line)
		}
	}
	return lines
}

func (f Field) inlineYAML() string {
	value := f.scalar.yaml
	if f.shape != scalarShape {
		value = f.bracketed(Field.inlineYAML, ", ")
	}
	if f.key == "" {
		return value
	}
	return f.key + ": " + value
}

// JSON prints the field on one line. An Entry is a whole document.
func (f Field) JSON() string {
	value := f.scalar.json
	if f.shape != scalarShape {
		value = f.bracketed(Field.JSON, ",")
	}
	if f.key == "" {
		return value
	}
	return strconv.Quote(f.key) + ":" + value
}

// bracketed prints the members of an object or a list on one line.
func (f Field) bracketed(format func(Field) string, separator string) string {
	var members []string
	for _, member := range f.members {
		members = append(members, format(member))
	}
	if f.shape == listShape {
		return "[" + strings.Join(members, separator) + "]"
	}
	return "{" + strings.Join(members, separator) + "}"
}
