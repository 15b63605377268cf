package contract

import (
	"context"
	"testing"

	"podtriage/checks"
	"podtriage/probes"
)

// This is the program that the docs show. Its bad target ends it before it sends anything.
func TestTheDocumentedGoNamesStay(t *testing.T) {
	collector, err := probes.Start(context.Background(), probes.Options{Targets: []string{"db.example.com:no-port"}})
	if err == nil {
		<-collector.Done()
		t.Fatalf("a target with no port gave a report with the status %s", checks.Evaluate(collector.Stop()).Status)
	}
}
