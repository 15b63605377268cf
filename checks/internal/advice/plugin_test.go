package advice

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestCommandsUnderThePlugin(t *testing.T) {
	s := &record.Snapshot{
		Place:      record.Place{InPod: true, Pod: "web", Namespace: "shop", Node: "n1", Capabilities: []string{"SYS_PTRACE"}},
		App:        &record.App{PID: 1, Container: "app"},
		Containers: []record.ContainerState{{Name: "app", App: true}},
		Plugin:     &record.Plugin{Context: "prod", Namespace: "shop", Image: "r/p:1", PullPolicy: "Never"},
	}
	const flags = " --context=prod --image=r/p:1 --image-pull-policy=Never"
	for want, command := range map[string]Command{
		"kubectl podtriage web -n shop" + flags + " -- probes":        Here.Run("probes").WithPodSpec(20),
		"kubectl podtriage web -n shop" + flags + " -- --pid PID":     Here.Run().AskingForPID(),
		"kubectl podtriage web -n shop --privileged" + flags:          WithAppAccess.Run(),
		"kubectl podtriage db -n data -c pg" + flags:                  Here.Run().In(Container{Pod: "db", Namespace: "data", Name: "pg"}),
		"kubectl podtriage node/n1 -n shop" + flags + " -- 1.2.3.4:5": OnNodeAsAdmin.Run("node", "1.2.3.4:5"),
		"kubectl podtriage service/db -n shop" + flags:                WithPlugin.Run("service/db"),
		"kubectl podtriage lint -A --context=prod":                    Lint{Kinds: "services,pods"},
		"nft list ruleset  # on node n1":                              OnNode.Tool("nft list ruleset"),
		"ip neighbour  # in pod web":                                  Here.Tool("ip neighbour"),
	} {
		if got := Text(s, command); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEveryCommandWithCustomNamesTheKubectlThatItTakes(t *testing.T) {
	noted := 0
	for _, s := range []*record.Snapshot{
		{App: &record.App{PID: 1}},
		{Place: record.Place{InPod: true}, App: &record.App{}},
		{Place: record.Place{InPod: true, UID: 7}, App: &record.App{PID: 1, UID: 8, Needs: record.AccessSameIDs}},
		{Place: record.Place{InPod: true, UID: 8}, App: &record.App{PID: 1, UID: 8, Needs: record.AccessSameIDs, Readable: true}},
		{Place: record.Place{InPod: true}, App: &record.App{PID: 1}, Plugin: &record.Plugin{}},
	} {
		for where := Here; where <= WithPlugin; where++ {
			run := where.Run("app")
			want := strings.Contains(Text(s, run), " --custom ")
			for _, text := range []string{Step(s, "Run it", run), Line(s, run), ConfirmedBy(s, run, report.Suspect{}).Why} {
				if strings.Contains(text, "kubectl 1.31 or later") != want {
					t.Errorf("for %s: %q", Text(s, run), text)
				}
			}
			if want {
				noted++
			}
		}
	}
	if noted == 0 {
		t.Error("no command has --custom")
	}
}
