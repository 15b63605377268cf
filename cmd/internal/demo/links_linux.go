package demo

import (
	"fmt"
	"os"
	"os/exec"

	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

const (
	stagedServices = 1250
	// idleName is the first argument that makes this binary play the app.
	idleName = "podtriage-demo-app"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == idleName {
		_ = os.WriteFile("/proc/self/comm", []byte("demo-app"), 0)
		_, _ = os.Stdout.WriteString("\n")
		_, _ = os.Stdin.Read(make([]byte, 1)) // ends when the demo does, however that happens
		os.Exit(0)
	}
}

func linkFaults() []Fault {
	var excused record.Probe
	if _, err := exec.LookPath("bash"); err != nil {
		excused = record.ProbeExec // other shells start fast enough under these links
	}
	return []Fault{{
		Name: "links", Story: "a process with the links of 1,250 Services", byDefault: true,
		probes: []record.Probe{record.ProbeEnv, record.ProbeExec}, excused: excused, stage: stageLinks,
	}}
}

func stageLinks(s *Stage) error {
	app := &exec.Cmd{Path: "/proc/self/exe", Args: []string{idleName}}
	teams := []string{"billing", "cart", "catalog", "checkout", "inventory", "notifications", "orders", "search", "shipping", "users"}
	for i := range stagedServices {
		app.Env = append(app.Env, servicelinks.Service{
			Name:      fmt.Sprintf("%s-preview-%d", teams[i%len(teams)], 100+i/len(teams)),
			ClusterIP: fmt.Sprintf("10.96.%d.%d", 1+i/250, 1+i%250),
			Ports:     []servicelinks.Port{{Name: "http", Number: 8080}},
		}.Variables()...)
	}
	return s.startApp(app)
}
