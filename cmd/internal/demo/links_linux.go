package demo

import (
	"fmt"
	"os/exec"

	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

const stagedServices = 1250

func linkFaults() []Fault {
	var excused record.Sensor
	if _, err := exec.LookPath("bash"); err != nil {
		excused = record.SensorExec // other shells start fast enough under these links
	}
	return []Fault{{
		Name: "links", Story: "a process with the links of 1,250 Services", byDefault: true,
		sensors: []record.Sensor{record.SensorEnv, record.SensorExec}, excused: excused, stage: stageLinks,
	}}
}

func stageLinks(s *Stage) error {
	teams := []string{"billing", "cart", "catalog", "checkout", "inventory", "notifications", "orders", "search", "shipping", "users"}
	for i := range stagedServices - len(s.app.services) {
		s.app.services = append(s.app.services, servicelinks.Service{
			Name:      fmt.Sprintf("%s-preview-%d", teams[i%len(teams)], 100+i/len(teams)),
			ClusterIP: fmt.Sprintf("10.96.%d.%d", 1+i/250, 1+i%250),
			Ports:     []servicelinks.Port{{Name: "http", Number: 8080}},
		})
	}
	return nil
}
