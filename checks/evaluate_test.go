package checks

import (
	"strings"
	"testing"

	"podtriage/checks/internal/advice"
	"podtriage/probes/record"
)

func TestNoCommandTargetsAContainerThatIsNotRunning(t *testing.T) {
	s := record.Snapshot{
		Place: record.Place{InPod: true, Pod: "web", Namespace: "shop", UID: 1}, App: &record.App{},
		Containers: []record.ContainerState{{Name: "app", App: true, Waiting: "CrashLoopBackOff"}},
	}
	s.Watch, s.Vitals = &record.Watch{Done: true, Blind: record.WatchOwnNamespace}, &record.Vitals{Done: true, Sockets: &record.SocketVitals{}}
	for _, result := range Evaluate(s).Results {
		if strings.Contains(result.Fix, "--target") {
			t.Errorf("%s: %s", result.ID, result.Fix)
		}
	}
	if command := advice.Text(&s, advice.Here.Run("dns")); strings.Contains(command, "--target") {
		t.Error(command)
	}
	if s.Containers[0].Running = true; !strings.Contains(advice.AccessFix(&s), " --target=app --profile") {
		t.Error(advice.AccessFix(&s))
	}
}
