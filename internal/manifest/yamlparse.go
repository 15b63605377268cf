package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"
)

// parseDocument converts YAML that starts at the given line to JSON, as kubectl does. An empty document gives null.
// It first refuses two things that the conversion lets pass: text after the first value, which would be dropped,
// and aliases that repeat a long string until memory runs out.
func parseDocument(text []byte, line int) (source, error) {
	var value any
	decoder := goyaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&value)
	if err == nil {
		err = decoder.Decode(new(any))
	}
	switch {
	case err == nil:
		return source{}, atLine(line, errors.New("documents must be separated by a line of ---, ended by LF or CRLF"))
	case !errors.Is(err, io.EOF):
		return source{}, yamlError(err, text, line)
	case expandedBytes(value) > MaxObjectBytes:
		return source{}, atLine(line, errObjectSize)
	}
	return toJSON(text, line)
}

// parseItems is parseDocument for items of a long List, which need its checks only if they may hold an anchor.
func parseItems(text []byte, line int) (source, error) {
	if bytes.ContainsRune(text, '&') && bytes.ContainsRune(text, '*') {
		return parseDocument(text, line)
	}
	return toJSON(text, line)
}

func toJSON(text []byte, line int) (source, error) {
	converted, err := yaml.YAMLToJSON(text)
	if err != nil {
		return source{}, yamlError(err, text, line)
	}
	return source{text: converted, line: line}, nil
}

// expandedBytes adds up the strings in a parsed value, counting each again for every alias of it.
func expandedBytes(value any) (total int) {
	switch v := value.(type) {
	case string:
		return len(v)
	case []any:
		for _, element := range v {
			total += expandedBytes(element)
		}
	case map[any]any:
		for key, element := range v {
			total += expandedBytes(key) + expandedBytes(element)
		}
	}
	return total
}

// yamlError turns the library's line number, which counts from the start of text, into that of the file.
func yamlError(err error, text []byte, line int) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, reason, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(number); err == nil {
			line += n - 1
			message = reason
		}
	}
	message, _, _ = strings.Cut(message, ": map[") // the rest quotes the file, in Go's syntax
	return fmt.Errorf("near line %d: not valid YAML: %.200s%s", line, message, likelyCause("\n"+string(text)))
}

// likelyCause names a common mistake that the library's message does not, and that an editor may not show.
func likelyCause(text string) string {
	for _, c := range []struct{ mark, cause string }{
		{"\n\x1f\x8b", "it is compressed with gzip: unpack it first, or render a chart with `helm template`"},
		{"\x00", "it is binary, or UTF-16 with no byte order mark: save it as UTF-8"},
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
