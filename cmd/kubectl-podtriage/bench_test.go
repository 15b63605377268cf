package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"testing"

	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
)

// BenchmarkMerge1000Reports goes from the containers' logs to both of a fleet's outputs.
// The report is that of a real default run, in a pod that lost SYNs.
func BenchmarkMerge1000Reports(b *testing.B) {
	log, err := os.ReadFile("testdata/report.json")
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		d := fleet.Document{Kind: "pod"}
		for i := range 1000 {
			name := fmt.Sprint("web-", i)
			report, err := reportfile.Parse(bytes.ReplaceAll(log, []byte(`"web"`), fmt.Appendf(nil, "%q", name)))
			if err != nil {
				b.Fatal(err)
			}
			d.Members = append(d.Members, fleet.Member{Name: name, Node: fmt.Sprint("node-", i%50), IP: "10.244.0.7", Report: &report})
		}
		d = fleet.Merge(d)
		for _, format := range []render.Format{render.FormatText, render.FormatJSON} {
			if err := render.Fleet(io.Discard, format, d, render.Style{}); err != nil {
				b.Fatal(err)
			}
		}
	}
}
