package lint

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/probes/record"
)

const every2s = "livenessProbe: {exec: {command: [check]}, periodSeconds: 2}"

// object writes a document; metadata and rest are the insides of flow mappings.
func object(kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{kind: %s, metadata: {%s}, %s}\n", kind, metadata, rest)
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{kind: %s, name: %s, controller: true}]", kind, name)
}

func podSpec(spec, container string) string {
	return fmt.Sprintf("spec: {containers: [{name: main, image: img, %s}], %s}", container, spec)
}

func probingWorkload(kind, metadata, spec string) string {
	return object(kind, metadata, fmt.Sprintf("spec: {template: {%s}, %s}", podSpec("", every2s), spec))
}

func probingPod(metadata string) string {
	return object("Pod", metadata, podSpec("nodeName: a", every2s))
}

func serviceOn80(metadata string) string {
	return object("Service", metadata, "spec: {clusterIP: 10.96.0.9, ports: [{port: 80}]}")
}

func inputOf(t *testing.T, options Options, documents ...string) *Input {
	t.Helper()
	in := NewInput(options)
	if err := in.Add(t.Context(), "", strings.NewReader(strings.Join(documents, ""))); err != nil {
		t.Fatal(err)
	}
	return in
}

func recordOf(t *testing.T, documents ...string) *record.Manifests {
	t.Helper()
	return inputOf(t, Options{}, documents...).record()
}
