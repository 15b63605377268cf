package render

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"podtriage/checks/report"
	"podtriage/cmd/internal/fleet"
)

// Fleet writes a fleet's outcome. For ndjson it writes the last line, after those of FleetEvent.
func Fleet(w io.Writer, format Format, d fleet.Document, style Style) error {
	switch format {
	case FormatJSON:
		return fleetJSON(w, d)
	case FormatNDJSON:
		d.Members = slices.Clone(d.Members)
		for i := range d.Members {
			d.Members[i].Report = nil
		}
		return fleetEncoder(w).Encode(struct {
			Event string         `json:"event"`
			Fleet fleet.Document `json:"fleet"`
		}{"fleet", d})
	case FormatPrometheus:
		return fleetPrometheus(w, d)
	default:
		return Outline(w, format, d.Outline(style.Verbose), style)
	}
}

// FleetEvent writes the ndjson line of a member that has finished.
func FleetEvent(w io.Writer, member fleet.Member) error {
	member.Rate()
	return fleetEncoder(w).Encode(struct {
		Event string       `json:"event"`
		Pod   fleet.Member `json:"pod"`
	}{"pod", member})
}

func fleetEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // commands hold < and >
	return encoder
}

// fleetJSON gives each member one line, and writes one at a time: indented and in one piece,
// 1,000 reports take several times as long and most of a gigabyte.
func fleetJSON(w io.Writer, d fleet.Document) error {
	var piece bytes.Buffer
	members, head := d.Members, fleetEncoder(&piece)
	head.SetIndent("", "  ")
	d.Members = []fleet.Member{}
	if err := head.Encode(d); err != nil {
		return err
	}
	piece.Truncate(bytes.LastIndexByte(piece.Bytes(), ']')) // the members are the last field
	for i, member := range members {
		if i > 0 {
			piece.WriteByte(',')
		}
		piece.WriteString("\n    ")
		if err := fleetEncoder(&piece).Encode(member); err != nil {
			return err
		}
		piece.Truncate(piece.Len() - len("\n"))
		if _, err := piece.WriteTo(w); err != nil {
			return err
		}
	}
	piece.WriteString("\n  ]\n}\n")
	_, err := piece.WriteTo(w)
	return err
}

// fleetPrometheus gives each member's own metrics. One with no report shows as an incomplete run.
func fleetPrometheus(w io.Writer, d fleet.Document) error {
	var reports []report.Report
	for _, m := range d.Members {
		rep := report.Report{Version: d.Version, Status: report.Unknown, StartedAt: d.StartedAt}
		if m.Report != nil {
			rep = *m.Report
		}
		rep.Namespace = d.Namespace
		rep.Pod = m.Name
		rep.Node = m.Node
		if d.Kind == "node" {
			rep.Pod = ""
		}
		reports = append(reports, rep)
	}
	return Prometheus(w, reports...)
}
