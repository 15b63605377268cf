// Firstrelease uses podtriage as a library, as it was in release 0.1.0. Do not edit it:
// it stands for other people's programs, which must go on working.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"podtriage/checks"
	"podtriage/probes"
	"podtriage/tui"
)

const environment = `REDIS_SERVICE_HOST=10.96.0.9
REDIS_SERVICE_PORT=6379
REDIS_PORT=tcp://10.96.0.9:6379
REDIS_PORT_6379_TCP=tcp://10.96.0.9:6379
REDIS_PORT_6379_TCP_PROTO=tcp
REDIS_PORT_6379_TCP_PORT=6379
REDIS_PORT_6379_TCP_ADDR=10.96.0.9
`

var _ func(context.Context, *probes.Collector, tui.Options) error = tui.Watch

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	collector, err := probes.Start(ctx, probes.Options{
		Probes:  []probes.Probe{probes.ProbeEnv},
		EnvFile: &probes.File{Name: "app.env", Data: []byte(environment)},
	})
	if err != nil {
		log.Fatal(err)
	}
	<-collector.Done()
	var snapshot probes.Snapshot = collector.Stop()
	fmt.Println("finished:", snapshot.Complete(), snapshot.Finished(probes.ProbeEnv), snapshot.Request.Named(probes.ProbeEnv))

	report := savedAndRead(checks.Evaluate(snapshot))
	for _, result := range report.Results {
		if result.Status.AtLeast(checks.Warning) {
			check, known := checks.Lookup(result.ID)
			fmt.Println(result.Status, check.ID, result.Subject, known)
		}
	}
	for _, source := range report.Measurements.Env.Sources {
		if source.Origin == probes.OriginFile {
			fmt.Println("links:", source.LinkVariables, "of", strings.Count(environment, "\n"))
		}
	}

	screen := tui.Options{
		Input: os.Stdin, Output: os.Stdout, ASCII: true, NoColor: true, IdleLimit: tui.DefaultIdleLimit,
		Save: func(string, checks.Report) error { return nil },
	}
	if err := tui.Show(ctx, report, screen); err != nil {
		log.Fatal(err)
	}
}

func savedAndRead(report checks.Report) (read checks.Report) {
	data, err := json.Marshal(report)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil || read.Schema != checks.SchemaVersion {
		log.Fatal("cannot read the report back: ", err)
	}
	return read
}
