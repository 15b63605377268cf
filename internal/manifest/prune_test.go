package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const prunable = `- kind: Pod
  metadata:
    annotations:
      volumes: |
        tolerations:

        # kept
    managedFields:
    - fieldsV1:
        f:spec:
          k:{"name":"a"}: {}
    name: "a name
      over: two lines"
  spec:
    volumes:
    - name: UNREAD
    containers:
    - unknownFirst:
        name: not the container's
      args:
      - |
        imagePullPolicy: kept
      - a: b
      imagePullPolicy: UNREAD
      name: app
      livenessProbe: {exec: {command: [a]},
        periodSeconds: 3}

      readinessProbe: # a comment
          httpGet:
            port: 80
          unknown: >
            UNREAD

            periodSeconds: 1
- kind: Service
  metadata: {name: db}
  spec:
    ports:
      - targetPort: 1
        nodePort: UNREAD
        port: 80
`

func TestPruneDropsOnlyWhatIsNotRead(t *testing.T) {
	text := []byte(strings.Replace(prunable, "- a: b", "- 'a: b'", 1))
	pruned := prune(text, objectShape())
	if strings.Contains(string(pruned), "UNREAD") || strings.Contains(string(pruned), "fieldsV1") {
		t.Errorf("kept too much:\n%s", pruned)
	}
	want, err := decodeItems(text, 1, header{})
	if err != nil || len(want) != 2 {
		t.Fatal(want, err)
	}
	got, err := decodeItems(pruned, 1, header{})
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Object{})); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestPruneLeavesOtherStylesAlone(t *testing.T) {
	for _, text := range []string{
		"- {kind: Pod,\n  other: 1}\n", "-\n  other: 1\n", "- kind: Pod\n  <<:\n    other: 1\n", "- &a\n  other: 1\n", "- - a: 1\n    b: 2\n", "-",
	} {
		if got := string(prune([]byte(text), objectShape())); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzPrune(f *testing.F) {
	f.Add([]byte(prunable))
	f.Fuzz(func(t *testing.T, text []byte) {
		if pruned := prune(text, objectShape()); len(pruned) > len(text) {
			t.Errorf("%q grew to %q", text, pruned)
		}
	})
}
