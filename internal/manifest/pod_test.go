package manifest

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

const podYAML = `apiVersion: v1
kind: Pod
metadata:
  name: app
  namespace: shop
  labels: {tier: web}
spec:
  enableServiceLinks: no
  securityContext: {runAsUser: 0}
  initContainers:
  - name: migrate
  - name: proxy
    restartPolicy: Always
    readinessProbe:
      tcpSocket: {port: 15021}
  containers:
  - name: app
    ports:
    - {name: http, containerPort: 8080}
    resources:
      limits: {cpu: 0.2, memory: 128Mi}
    livenessProbe:
      exec:
        command: [sh, -c, "test -e /ok"]
      periodSeconds: 3
    readinessProbe:
      httpGet: {port: http}
status:
  phase: Running
  containerStatuses:
  - name: app
    state:
      running: {}
`

func mustParsePod(t *testing.T, text string) *Pod {
	t.Helper()
	pod, err := ParsePod([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestParsePodAppliesDefaults(t *testing.T) {
	pod := mustParsePod(t, podYAML)
	running := pod.Spec.LongRunning()
	if len(running) != 2 || running[1].Name != "proxy" {
		t.Fatalf("long-running containers: %+v", running)
	}
	app := running[0]
	want := &Probe{
		HTTPGet:       &HTTPGetAction{Scheme: "HTTP", Path: "/", Port: IntOrString{Name: "http"}},
		PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 3,
	}
	if diff := cmp.Diff(want, app.ReadinessProbe); diff != "" {
		t.Error(diff)
	}
	if port, ok := app.Port(want.HTTPGet.Port); port != 8080 || !ok {
		t.Errorf("named port = %d, %v", port, ok)
	}
	if _, ok := app.Port(IntOrString{Name: "admin"}); ok {
		t.Error("found a port that is not declared")
	}
	if l := app.Resources.Limits; l.CPU.MilliValue() != 200 || l.Memory.Value() != 128<<20 {
		t.Errorf("limits = %+v", l)
	}
	if user := pod.Spec.SecurityContext.RunAsUser; pod.Spec.ServiceLinks() || user == nil || *user != 0 {
		t.Errorf("spec = %+v", pod.Spec)
	}
}

func utf16Text(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		low, high := byte(unit), byte(unit>>8)
		if bigEndian {
			low, high = high, low
		}
		out = append(out, low, high)
	}
	return string(out)
}

func TestParsePodReadsEveryFormAlike(t *testing.T) {
	want := mustParsePod(t, podYAML)
	data, err := json.MarshalIndent(want, "", "    ")
	if err != nil {
		t.Fatal(err)
	}
	podJSON := string(data)
	for name, text := range map[string]string{
		"JSON":              podJSON,
		"JSON List":         `{"items": [` + podJSON + `], "kind": "List"}`,
		"JSON array":        "[" + podJSON + "]",
		"JSON after ---":    "---\n" + podJSON,
		"JSON, then YAML":   podJSON + "\n---\nkind: ConfigMap\n",
		"YAML List":         "items:\n- " + strings.ReplaceAll(podYAML, "\n", "\n  ") + "\nkind: List\n",
		"Helm":              "---\n# Source: a\n---\n\n--- # b\n" + podYAML + "...\n---\nkind: Secret\n",
		"CRLF and BOM":      "\ufeff" + strings.ReplaceAll(podYAML, "\n", "\r\n"),
		"BOM on JSON":       "\ufeff" + podJSON,
		"UTF-16":            utf16Text("\ufeff"+podJSON, false),
		"UTF-16 big-endian": utf16Text("\ufeff"+podYAML, true),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustParsePod(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestParsePodTakesAWorkloadsTemplate(t *testing.T) {
	for _, text := range []string{
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: c}]}}}}",
		"{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, " +
			"spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: c}]}}}}}}",
	} {
		if pod := mustParsePod(t, text); pod.Metadata.Name != "web" || pod.Spec.Containers[0].Name != "c" {
			t.Errorf("%s gave %+v", text, pod)
		}
	}
}

func TestParsePodNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                                          "holds no Kubernetes object",
		"NAME READY\napp 1/1\n":                     "holds no Kubernetes object",
		"kind: Secret":                              `holds a "Secret" but no Pod`,
		"apiVersion: v1\nkind: pod":                 `v1 has no kind "pod"`,
		"apiVersion: apps/v1\nkind: Statefulset":    `apps/v1 has no kind "Statefulset"`,
		"kind: Service\nmetadata: {name: my db}":    `its name, "my db", must be`,
		"```yaml\n" + podYAML + "```":               "Markdown fence",
		strings.ReplaceAll(podYAML, "\n  ", "\n\t"): "not tabs",
		strings.Replace(podYAML, "kind: ", "kind:\u00a0", 1):      "no-break space",
		utf16Text(podYAML, false):                                 "UTF-16 with no byte order mark",
		"\x1f\x8b\x08\x00":                                        "gzip",
		"  " + podYAML:                                            "not valid YAML",
		podYAML + podYAML:                                         "no line of ---",
		strings.ReplaceAll(podYAML+"---\n"+podYAML, "\n", "\r"):   "LF or CRLF",
		"{\"items\": [\n{},\n{\"kind\": \"Pod\",\n\"spec\": 1}]}": "the Pod at line 3: spec must be a mapping",
		"kind: Pod":                               "no containers",
		podYAML + "---\n" + podYAML:               "holds 2 pods",
		`{"kind": "Pod", "spec": {`:               "cut short",
		`{"kind": "Pod", "spec": {"hostPID": 1}}`: "spec.hostPID must be true or false",
		"a: b\n---\n" + strings.Replace(podYAML, "Seconds: 3", "Seconds: 3s",
			1): `Pod "app" at line 2: spec.containers.livenessProbe.periodSeconds must`,
		strings.Replace(podYAML, "Seconds: 3", "Seconds: -3", 1):                         "negative",
		strings.Replace(podYAML, "128Mi", "128MB", 1):                                    `"128MB" is not a quantity`,
		"kind: Pod\nmetadata:\n  labels:\n    {{- include \"labels\" . | nindent 4 }}\n": "helm template",
	} {
		if _, err := ParsePod([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestUnquotedScalarsAreText(t *testing.T) {
	pod := mustParsePod(t, "{kind: Pod, spec: {containers: [{name: c, env: [{name: A, value: 8080}], "+
		"livenessProbe: {exec: {command: [true]}}}]}}")
	if c := pod.Spec.Containers[0]; c.Env[0].Value != "8080" || c.LivenessProbe.Exec.Command[0] != "true" {
		t.Errorf("got %+v", c)
	}
}

func TestQuantity(t *testing.T) {
	for q, milli := range map[Quantity]int64{
		"": 0, "200m": 200, "1.1": 1100, ".5": 500, "2": 2000, "1n": 1, "1k": 1e6, "1.5Ki": 1536e3,
		"129e6": 129e9, "1E3": 1e6, "1e-3": 1, "1G": 1e12, "8Ei": 1<<63 - 1, "1Xi": 0, "m": 0, "010": 10000,
	} {
		if got := q.MilliValue(); got != milli {
			t.Errorf("%q = %d thousandths, want %d", q, got, milli)
		}
	}
}
