package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// TestSchemaFile keeps the schema in step with the records. The end-to-end tests hold each real report to it.
func TestSchemaFile(t *testing.T) {
	reflector := jsonschema.Reflector{
		Anonymous: true, ExpandedStruct: true,
		AllowAdditionalProperties: true, // later releases add fields
		Mapper: func(of reflect.Type) *jsonschema.Schema {
			if of != reflect.TypeFor[report.Status]() {
				return nil
			}
			status := &jsonschema.Schema{Type: "string"}
			for _, value := range report.Statuses() {
				status.Enum = append(status.Enum, value)
			}
			return status
		},
	}
	t.Run("comments", func(t *testing.T) {
		t.Chdir(filepath.FromSlash(root))
		if err := errors.Join(reflector.AddGoComments("podtriage", "checks"), reflector.AddGoComments("podtriage", "probes")); err != nil {
			t.Fatal(err)
		}
	})
	for name, comment := range reflector.CommentMap {
		reflector.CommentMap[name] = strings.Join(strings.Fields(comment), " ")
	}
	schema := reflector.Reflect(report.Report{})
	schema.Title = "podtriage report"
	schema.Properties.Value("schema").Const = report.SchemaVersion
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	wantPromises(t, "test/contract/fields.txt", fieldsOf(schema, "report", schema.Definitions))
	wantFile(t, "docs/report.schema.json", string(text)+"\n")
}

// fieldsOf lists what a script may rely on at a path and below it. Go's names for the types are no part of that.
func fieldsOf(schema *jsonschema.Schema, path string, definitions jsonschema.Definitions) []string {
	if schema.Ref != "" {
		name := strings.TrimPrefix(schema.Ref, "#/$defs/")
		if definitions[name] == nil {
			return []string{path + " object"} // it is within itself, and its fields are listed there
		}
		schema = definitions[name]
		definitions = maps.Clone(definitions)
		delete(definitions, name)
	}
	lines := []string{path + " " + schema.Type}
	for _, value := range schema.Enum {
		lines = append(lines, fmt.Sprint(path, " may be ", value))
	}
	for _, name := range schema.Required {
		lines = append(lines, path+"."+name+" is always there")
	}
	if schema.Items != nil {
		lines = append(lines, fieldsOf(schema.Items, path+"[]", definitions)...)
	}
	if schema.AdditionalProperties != nil {
		lines = append(lines, fieldsOf(schema.AdditionalProperties, path+".*", definitions)...)
	}
	if schema.Properties != nil {
		for field := schema.Properties.Oldest(); field != nil; field = field.Next() {
			lines = append(lines, fieldsOf(field.Value, path+"."+field.Key, definitions)...)
		}
	}
	return lines
}

// Go writes a nil slice, map or pointer as null, which the schema does not allow and scripts do not expect.
func TestNoMeasurementCanBeNull(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		if seen[of] {
			return
		}
		seen[of] = true
		if kind := of.Kind(); kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer {
			walk(of.Elem())
		}
		if of.Kind() != reflect.Struct || !strings.HasPrefix(of.PkgPath(), "podtriage/") {
			return
		}
		for field := range of.Fields() {
			kind, tag := field.Type.Kind(), field.Tag.Get("json")
			if (kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer) && tag != "-" && !strings.Contains(tag, ",omit") {
				t.Errorf("%s.%s needs omitempty", of.Name(), field.Name)
			}
			walk(field.Type)
		}
	}
	walk(reflect.TypeFor[record.Snapshot]())
}
