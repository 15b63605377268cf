package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// yamlSource decodes parsed YAML as kubectl does, where the library's own decoder would not:
// by json tags, with the last of two equal keys winning (Helm charts repeat labels), and with
// YAML 1.1's yes and no.
type yamlSource struct {
	node       *yaml.Node
	lineOffset int
}

func (y yamlSource) line() int      { return y.node.Line + y.lineOffset }
func (y yamlSource) isObject() bool { return y.node.Kind == yaml.MappingNode }

func (y yamlSource) at(node *yaml.Node) yamlSource {
	if node.Alias != nil {
		node = node.Alias
	}
	return yamlSource{node, y.lineOffset}
}

func (y yamlSource) decode(into any) error {
	return y.fill(reflect.ValueOf(into).Elem(), "the document")
}

func (y yamlSource) items() ([]source, error) {
	list := y
	if y.isObject() {
		_ = y.pairs(func(key string, value yamlSource) error {
			if key == "items" {
				list = value
			}
			return nil
		})
		if list != y && list.node.Kind != yaml.SequenceNode && !isNull(list.node) {
			return nil, list.mismatch("items", "a list")
		}
	}
	if list.node.Kind != yaml.SequenceNode {
		return nil, nil
	}
	items := make([]source, len(list.node.Content))
	for i, item := range list.node.Content {
		items[i] = y.at(item)
	}
	return items, nil
}

// pairs visits a mapping's entries, those merged in by << first so that its own win.
func (y yamlSource) pairs(visit func(key string, value yamlSource) error) error {
	content := y.node.Content
	for _, merging := range []bool{true, false} {
		for i := 0; i+1 < len(content); i += 2 {
			key, value := y.at(content[i]).node, y.at(content[i+1])
			var err error
			switch isMerge := key.Value == "<<"; {
			case isMerge && merging:
				err = value.mergedPairs(visit)
			case !isMerge && !merging:
				err = visit(key.Value, value)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (y yamlSource) mergedPairs(visit func(key string, value yamlSource) error) error {
	if y.isObject() {
		return y.pairs(visit)
	}
	for i := len(y.node.Content) - 1; i >= 0; i-- { // In a list of merges the first wins.
		if err := y.at(y.node.Content[i]).mergedPairs(visit); err != nil {
			return err
		}
	}
	return nil
}

// fill sets v, the value of the field called name.
func (y yamlSource) fill(v reflect.Value, name string) error {
	if isNull(y.node) {
		return nil
	}
	if custom, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		return y.fillCustom(custom, name)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return y.fill(v.Elem(), name)
	case kind == reflect.Struct && y.isObject():
		return y.fillStruct(v)
	case kind == reflect.Map && y.isObject():
		return y.fillMap(v, name)
	case kind == reflect.Slice && y.node.Kind == yaml.SequenceNode:
		return y.fillSlice(v, name)
	case y.node.Kind == yaml.ScalarNode && fillScalar(v, y.node):
		return nil
	}
	return y.mismatch(name, describe(v.Type()))
}

func (y yamlSource) mismatch(name, want string) error {
	return fmt.Errorf("%s at line %d must be %s", name, y.line(), want)
}

func (y yamlSource) fillStruct(v reflect.Value) error {
	fields := fieldsOf(v.Type())
	return y.pairs(func(key string, value yamlSource) error {
		i, known := fields[key]
		if !known {
			return nil
		}
		v.Field(i).SetZero()
		return value.fill(v.Field(i), key)
	})
}

func (y yamlSource) fillMap(v reflect.Value, name string) error {
	entries := make(map[string]string, len(y.node.Content)/2)
	v.Set(reflect.ValueOf(entries))
	return y.pairs(func(key string, value yamlSource) error {
		if value.node.Kind != yaml.ScalarNode {
			return value.mismatch("a value in "+name, "text")
		}
		entries[key] = value.node.Value
		return nil
	})
}

func (y yamlSource) fillSlice(v reflect.Value, name string) error {
	n := len(y.node.Content)
	v.Set(reflect.MakeSlice(v.Type(), n, n))
	for i, item := range y.node.Content {
		if err := y.at(item).fill(v.Index(i), "an entry of "+name); err != nil {
			return err
		}
	}
	return nil
}

func (y yamlSource) fillCustom(custom json.Unmarshaler, name string) error {
	if y.node.Kind != yaml.ScalarNode {
		return y.mismatch(name, "a number or text")
	}
	text, _ := json.Marshal(y.node.Value)
	if n, ok := wholeNumber(y.node); ok {
		text = strconv.AppendInt(nil, n, 10)
	}
	if err := custom.UnmarshalJSON(text); err != nil {
		return fmt.Errorf("%s at line %d: %w", name, y.line(), err)
	}
	return nil
}

func fillScalar(v reflect.Value, node *yaml.Node) bool {
	switch v.Kind() {
	case reflect.String:
		v.SetString(node.Value)
		return true
	case reflect.Int, reflect.Int64:
		n, ok := wholeNumber(node)
		v.SetInt(n)
		return ok
	case reflect.Bool:
		word := strings.ToLower(node.Value)
		v.SetBool(word == "true" || word == "yes" || word == "y" || word == "on")
		quoted := node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
		return !quoted && (v.Bool() || word == "false" || word == "no" || word == "n" || word == "off")
	default:
		return false
	}
}

// wholeNumber also takes 1e+06, which is how Helm prints a large number.
func wholeNumber(node *yaml.Node) (int64, bool) {
	switch node.ShortTag() {
	case "!!int":
		n, err := strconv.ParseInt(node.Value, 0, 64)
		return n, err == nil
	case "!!float":
		f, err := strconv.ParseFloat(node.Value, 64)
		return int64(f), err == nil && f == float64(int64(f))
	default:
		return 0, false
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

var fieldIndexes sync.Map // reflect.Type to map[string]int

// fieldsOf maps a struct's JSON names to the indexes of its fields.
func fieldsOf(t reflect.Type) map[string]int {
	if fields, ok := fieldIndexes.Load(t); ok {
		return fields.(map[string]int)
	}
	fields := make(map[string]int, t.NumField())
	for i := range t.NumField() {
		name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ",")
		fields[name] = i
	}
	fieldIndexes.Store(t, fields)
	return fields
}
