package dns

import (
	"testing"

	"podtriage/checks/report"
	"podtriage/internal/dnsstage"
	"podtriage/probes"
	"podtriage/probes/record"
)

// Stalls become known long after the replies around them, so a half-done sample looks clean.
func TestDNSPartialSnapshotsNeverSayOK(t *testing.T) {
	t.Parallel()
	server, err := dnsstage.Start(dnsstage.DropFromPairs(40, dnsstage.Zone("db.example.")))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	collector, err := probes.Start(t.Context(), probes.Options{
		Sensors: []record.Sensor{record.SensorDNS}, Names: []string{"db.example"}, Count: 400, Rate: 1000,
		DNSServers: []string{server.Addr().String()}, ResolvConf: &probes.File{Data: []byte("options timeout:2")},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer collector.Stop()
	var loss []report.Result
	for done := false; !done; {
		select {
		case <-collector.Changed():
		case <-collector.Done():
			done = true
		}
		snapshot := collector.Snapshot()
		if loss = eachDNSName(judgeDNSLoss)(&snapshot); len(loss) > 0 && !loss[0].Status.AtLeast(report.Warning) {
			t.Fatalf("at %.1f s: %+v", snapshot.ElapsedS, loss[0])
		}
	}
	if len(loss) != 1 || loss[0].Figures["stalled"] < 4 {
		t.Errorf("at the end: %+v", loss)
	}
}
