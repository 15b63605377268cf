package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func readAll(r io.Reader) (objects []Object, err error) {
	err = Read(r, func(o Object) error {
		if !o.IsList {
			objects = append(objects, o)
		}
		return nil
	})
	return objects, err
}

const longListItems = 700

// longList is past wholeListBytes, and each item holds text that looks like structure.
func longList(head, indent, tail, kind string) string {
	var b strings.Builder
	b.WriteString(head + "items:\n")
	for i := range longListItems {
		item := fmt.Sprintf("- metadata:\n    name: s%d\n    annotations:\n      note: |\n        ---\n        items:\n        - %s\n"+
			"  spec:\n    ports:\n    - port: 80\n  %s\n# comment\n", i, strings.Repeat("x", 2000), kind)
		b.WriteString(indent + strings.ReplaceAll(item, "\n ", "\n "+indent))
	}
	return b.String() + tail
}

func TestLongListsAreSplitWithoutLoss(t *testing.T) {
	for name, text := range map[string]string{
		"kubectl":    longList("apiVersion: v1\n", "", "kind: List\nmetadata: {}\n", "kind: Service"),
		"indented":   longList("kind: List\n", "  ", "", "kind: Service"),
		"API server": longList("kind: ServiceList\napiVersion: v1\n", "", "---\n", ""),
		"CRLF":       strings.ReplaceAll(longList("", "", "kind: List", "kind: Service"), "\n", "\r\n"),
	} {
		objects, err := readAll(strings.NewReader(text))
		if err != nil || len(objects) != longListItems {
			t.Fatalf("%s: %d objects, %v", name, len(objects), err)
		}
		for i, o := range objects {
			if o.Service == nil || o.Service.Metadata.Name != fmt.Sprint("s", i) || o.Service.Spec.Ports[0].Port != 80 {
				t.Fatalf("%s: item %d is %+v", name, i, o.Service)
			}
		}
	}
}

func TestErrorsInALongListNameTheFilesLine(t *testing.T) {
	good := longList("a: b\n---\nkind: List\n", "", "", "kind: Service")
	_, err := readAll(strings.NewReader(good + "- kind: Service\n  spec: {ports: 1}\n"))
	want := fmt.Sprintf("the Service at line %d: spec.ports must be a list", strings.Count(good, "\n")+1)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestKinds(t *testing.T) {
	for text, want := range map[string]string{
		`{"kind": "PodList", "apiVersion": "v1", "items": [{}, {"metadata": {"name": "a\"]}"}}]}`:                   "pod pod",
		`{"kind": "Node"}{"kind": "Service", "metadata": {"name": "a"}}` + "\n" + `{"kind": "List", "items": null}`: "node service",
		`{"items": [{"kind": "List", "items": [{"kind": "Pod"}]}], "kind": "List"}`:                                 "pod",
		"apiVersion: serving.knative.dev/v1\nkind: Service\nspec: {ports: 1}":                                       "other",
		"apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\n---\napiVersion: batch/v1\nkind: Job":                    "other workload",
		"kind: AllowList\napiVersion: a.b/v1\nspec: {}":                                                             "",
		"replicaCount: 1\nkind: {a: b}\n---\njust text":                                                             "other other",
		"%YAML 1.2\n---\n{kind: \"Pod\",}\n--- {kind: Node}":                                                        "pod node",
		"- kind: Pod\n- kind: Node":                                          "pod node",
		`{"items": [{"metadata": {"name": "a"}}], "kind": "ServiceList"}`:    "service",
		`{"items": {"a": [1]}} {"items": 3}`:                                 "other other",
		"apiVersion: batch/v1\nkind: CronJob\nstatus: {active: [{name: a}]}": "workload",
	} {
		objects, err := readAll(iotest.OneByteReader(strings.NewReader(text)))
		var got []string
		for _, o := range objects {
			got = append(got, kindOf(o))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s\ngot %v, %v; want %s", text, got, err, want)
		}
	}
}

func kindOf(o Object) string {
	switch {
	case o.Pod != nil:
		return "pod"
	case o.Service != nil:
		return "service"
	case o.Node != nil:
		return "node"
	case o.Workload != nil:
		return "workload"
	}
	return "other"
}

func TestAliasesAndMerges(t *testing.T) {
	pod := mustParsePod(t, `
kind: Pod
metadata:
  labels: {app: old, app: new}
spec:
  containers:
  - name: a
    livenessProbe: &probe {exec: {command: [check]}, periodSeconds: 3, timeoutSeconds: 2}
    readinessProbe:
      <<: *probe
      periodSeconds: 5
`)
	ready := pod.Spec.Containers[0].ReadinessProbe
	if ready.PeriodSeconds != 5 || ready.TimeoutSeconds != 2 || ready.Exec.Command[0] != "check" || pod.Metadata.Labels["app"] != "new" {
		t.Errorf("got %+v with labels %v", ready, pod.Metadata.Labels)
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	then := func(start string, rest endless) io.Reader { return io.MultiReader(strings.NewReader(start), rest) }
	for name, c := range map[string]struct {
		in   io.Reader
		want string
	}{
		"alias bomb":             {strings.NewReader(bomb), "excessive aliasing"},
		"a long string, aliased": {strings.NewReader("a: &a " + strings.Repeat("x", 1e5) + "\nb: [" + strings.Repeat("*a,", 1e4) + "]"), "8 MiB"},
		"alias cycle":            {strings.NewReader("a: &a [*a]"), "contains itself"},
		"deep YAML":              {strings.NewReader("a: " + strings.Repeat("[", 20000)), "max depth"},
		"lists in lists": {strings.NewReader(strings.Repeat(`{"kind": "List", "items": [`, 20) + strings.Repeat("]}", 20)),
			"lists within lists"},
		"deep JSON":           {then(`{"a": `, "["), "max depth"},
		"endless JSON string": {then(`{"items": ["`, "x"), "8 MiB"},
		"endless JSON keys": {strings.NewReader(`{"a":1` +
			strings.Repeat(`,"items":[],"a":"`+strings.Repeat("b", 1000)+`"`, 9000)), "8 MiB"},
		"endless line":     {endless("x"), "8 MiB"},
		"endless document": {endless("key: " + strings.Repeat("v", 1000) + "\n"), "8 MiB"},
		"long file":        {&limitedReader{r: endless("---\n"), left: 1000}, "4 GiB"},
		"failing disk":     {iotest.ErrReader(io.ErrClosedPipe), "closed pipe"},
	} {
		if _, err := readAll(c.in); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestBrokenJSONIsRefused(t *testing.T) {
	for _, text := range []string{
		`{"items": [{"kind": "Pod"},]}`, `{"items": [{"kind": "Pod"} {"kind": "Pod"}]}`, `{"a": 1 2}`, `{"a": tru}`,
		`{"a" 1}`, `{"a": 1,}`, `{"items": [{"kind": "Pod"}`, `{"a": 1} trailing`, `{"a": [}]}`, `{"a": 1}}`, `{"a": 1} 2`,
	} {
		if _, err := readAll(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "JSON") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(podYAML))
	f.Add([]byte(utf16Text("\ufeff"+podYAML, false)))
	f.Add([]byte(`{"kind": "PodList", "items": [{"spec": {"containers": [{"livenessProbe": {"httpGet": {"port": 1}}}]}}]}`))
	f.Add([]byte("kind: List\nitems:\n- &a {kind: Service, metadata: {name: a}, spec: {ports: [{port: 1}]}}\n- <<: *a\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		pod, err := ParsePod(data)
		if err != nil {
			return
		}
		first, _ := json.Marshal(pod)
		again, err := ParsePod(first)
		if err != nil {
			t.Fatalf("cannot read back %s: %v", first, err)
		}
		if second, _ := json.Marshal(again); !bytes.Equal(first, second) {
			t.Error(cmp.Diff(string(first), string(second)))
		}
	})
}
