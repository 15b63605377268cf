package advice

import (
	"slices"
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

func TestACommandWithCustomNamesTheKubectlThatItTakes(t *testing.T) {
	s := &record.Snapshot{Place: record.Place{InPod: true, Node: "n1"}}
	admin := OnNodeAsAdmin.Run("node")
	result := report.Result{
		Fix: "Run it:" + Line(s, admin), Evidence: []string{Evidence(s, admin)},
		Suspects: []report.Suspect{{Confirm: Text(s, admin)}, {Confirm: Text(s, OnNode.Run("node"))}},
	}
	NoteNeeds(&result)
	if result.Fix != "Run it (kubectl 1.31 or later):"+Line(s, admin) || result.Suspects[0].Why == "" || result.Suspects[1].Why != "" ||
		!slices.Equal(result.Evidence, []string{"With kubectl 1.31 or later:", Evidence(s, admin)}) {
		t.Errorf("%+v", result)
	}
}
