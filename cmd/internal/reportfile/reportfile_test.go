package reportfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"podtriage/cmd/internal/render"
)

const small = `{
  "schema": 1, "version": "0.1.0", "complete": true, "status": "ok", "pod": "web",
  "results": [
    {"id": "env.drift", "subject": "app", "status": "ok", "summary": "fine"}
  ]
}
`

func eachLine(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
}

func TestAReportIsFoundInWhatPeopleSave(t *testing.T) {
	oneLine := strings.ReplaceAll(small, "\n", "")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(small)
	for name, text := range map[string]string{
		"plain":             small,
		"CRLF and BOM":      "\ufeff" + strings.ReplaceAll(small, "\n", "\r\n"),
		"UTF-16":            utf16,
		"among other lines": "Defaulting debug container name to debugger-x.\n{not json\n{\"level\":\"info\"}\n" + small + "pod deleted\n",
		"timestamps":        eachLine("2026-01-02T03:04:05.123456789Z ", small),
		"prefix":            eachLine("[pod/web/debugger-x] 2026-01-02T03:04:05Z ", small),
		"after a screen":    "\x1b[?1049l" + small,
		"the later of two":  strings.Replace(small, "web", "old", 1) + small,
		"a stream's end":    `{"event":"x"}` + "\n" + `{"report":` + oneLine + "}\n",
	} {
		if rep, err := Parse([]byte(text)); err != nil || rep.Pod != "web" || len(rep.Results) != 1 {
			t.Errorf("%s: %+v, %v", name, rep, err)
		}
	}
}

func TestBadReportsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "no podtriage report",
		`{"kind": "Pod"}`:    "no podtriage report",
		small[:len(small)-9]: "cut off",
		// An older whole report must not pass for the run whose own was cut off.
		small + small[:len(small)-9]:                                              "cut off",
		strings.Replace(small, `"schema": 1`, `"schema": 99`, 1):                  "use a newer podtriage",
		strings.Replace(small, `"schema": 1`, `"schema": "one"`, 1):               "not a version number",
		strings.Replace(small, `"ok", "summary"`, `"fine", "summary"`, 1):         "result 1 lacks",
		`{"schema": 1, "version": "", "results": ` + strings.Repeat("[", 100_000): "damaged",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v; want %q", text, err, want)
		}
	}
}

func TestAFleetGivesItsWorstFindingsButIsNoReport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fleet.json")
	if err := os.WriteFile(path, []byte(`{"schema": 1, "status": "warning", "pods": [], "findings": [
		{"id": "a.b", "status": "warning", "pods": ["p"]}, {"id": "a.c", "status": "ok"}, {"id": "a.b", "status": "ok"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(t.Context(), path); err == nil || !strings.Contains(err.Error(), "fleet's document") {
		t.Errorf("as a report: %v", err)
	}
	if rep, err := LoadVerdicts(t.Context(), path); err != nil || len(rep.Results) != 2 || rep.Results[0].Status != "warning" {
		t.Errorf("%+v, %v", rep.Results, err)
	}
}

// The fixtures are real runs, one or more of each format version. They are never rewritten.
func TestSavedReportsOpenWhole(t *testing.T) {
	paths, _ := filepath.Glob("testdata/schema-*.json")
	if len(paths) == 0 {
		t.Fatal("no fixtures")
	}
	for _, path := range paths {
		saved, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		rep, err := Parse(saved)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		var again bytes.Buffer
		if err := errors.Join(render.JSON(&again, rep), render.Write(io.Discard, render.FormatText, rep, render.Style{})); err != nil {
			t.Fatal(err)
		}
		now := leaves(t, again.Bytes())
		for place, value := range leaves(t, saved) {
			if diff := cmp.Diff(value, now[place]); diff != "" {
				t.Errorf("%s: %s was lost or changed:\n%s", path, place, diff)
			}
		}
	}
}

// leaves lists a document's plain values by path, so that later releases may add fields.
func leaves(t *testing.T, document json.RawMessage) map[string]json.RawMessage {
	found := map[string]json.RawMessage{}
	var walk func(string, json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		switch {
		case json.Unmarshal(value, &object) == nil:
			for name, member := range object {
				walk(path+"."+name, member)
			}
		case json.Unmarshal(value, &list) == nil:
			for i, item := range list {
				walk(path+"."+strconv.Itoa(i), item)
			}
		default:
			found[path] = value
		}
	}
	if walk("", document); len(found) < 2 {
		t.Fatalf("not a document: %s", document)
	}
	return found
}

func TestReplaceFollowsLinksAndKeepsTheOldFileOnFailure(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "report.json"), filepath.Join(dir, "latest.json")
	if err := errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Symlink(file, link)); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		failure error
		want    string
	}{{io.ErrShortWrite, "old"}, {nil, "new"}} {
		err := Replace(link, func(w io.Writer) error {
			_, _ = io.WriteString(w, "new")
			return step.failure
		})
		content, _ := os.ReadFile(file)
		if files, _ := os.ReadDir(dir); !errors.Is(err, step.failure) || string(content) != step.want || len(files) != 2 {
			t.Errorf("error %v, content %q, files %v; want %q", err, content, files, step.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(small))
	fixtures, _ := filepath.Glob("testdata/schema-*.json")
	for _, path := range fixtures {
		saved, _ := os.ReadFile(path)
		f.Add(saved)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rep, err := Parse(data)
		if err != nil {
			return
		}
		var text bytes.Buffer
		if err := render.Write(&text, render.FormatText, rep, render.Style{}); err != nil || bytes.ContainsAny(text.Bytes(), "\x1b\r\x00") {
			t.Errorf("error %v, text %q", err, text.Bytes())
		}
	})
}
