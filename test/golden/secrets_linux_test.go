package golden

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestNoSecretOrEscapeOfALogOrAnEventReachesAnyFormat(t *testing.T) {
	const secret, escape = "xq7-never-shown", "\x1b]0;planted\a"
	pod := podsOf(t, "pod-failing-probe")
	message, err := json.Marshal("Readiness probe failed: from-event " + escape + " redis://app:" + secret + "@cache")
	must(t, err)
	pod.events = fmt.Sprintf(`{"reason": "Unhealthy", "message": %s, "count": 3, "lastTimestamp": %q, "involvedObject": {"fieldPath": "spec.containers{app}"}}`,
		message, time.Now().UTC().Format(time.RFC3339))
	pod.appLog = strings.Repeat("ERROR from-log "+escape+" \x1b[1mpassword\x1b[0m: two "+secret+"\nERROR retry url=db%3A%2F%2Fapp%3A"+secret+"%40db\n", 3)

	for _, format := range []string{"text", "json", "ndjson", "prometheus", "markdown", "html"} {
		res := pod.replay(t, pod.Pods[0].Name, "-o", format, "--verbose")
		text := res.Stdout + res.Stderr
		if strings.Contains(text, secret) || strings.ContainsAny(text, "\x1b\a") {
			t.Errorf("%s shows the secret or the escape:\n%q", format, text)
		}
		// What never reached the report cannot leak from it.
		if format != "prometheus" && (!strings.Contains(text, "from-event") || !strings.Contains(text, "from-log")) {
			t.Errorf("%s does not quote both the event and the log:\n%.3000s", format, text)
		}
	}
}
