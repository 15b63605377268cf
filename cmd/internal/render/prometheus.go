package render

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/safetext"
)

const severityHelp = "0 ok or skipped, 1 info, 2 unknown, 3 warning, 4 critical."

// Prometheus writes reports, of one run or of a fleet, in the text exposition format. Every metric
// is a gauge with no timestamp, as a textfile collector and the Pushgateway require.
func Prometheus(w io.Writer, reports ...report.Report) error {
	m, meanings := metrics{byName: map[string]*metric{}}, figureMeanings()
	for _, rep := range reports {
		m.place = []label{{"namespace", rep.Namespace}, {"pod", rep.Pod}, {"node", rep.Node}}
		m.addRun(rep)
		for i, diagnosis := range rep.Diagnoses {
			m.addDiagnosis(diagnosis, i+1)
		}
		for _, budget := range rep.Budgets {
			m.addBudget(budget)
		}
		for _, result := range rep.Results {
			m.addResult(result, meanings)
		}
	}
	return m.write(w)
}

func (m metrics) addRun(rep report.Report) {
	m.add("run_info", "Which podtriage ran.", 1, label{"version", rep.Version})
	m.add("run_severity", "The worst result: "+severityHelp, severity(rep.Status))
	m.add("run_start_time_seconds", "When the run started, in Unix time.", float64(rep.StartedAt.Unix()))
	complete := 0.0
	if rep.Complete {
		complete = 1
	}
	m.add("run_complete", "1, or 0 if the run was cut short.", complete)
}

func (m metrics) addDiagnosis(d report.Diagnosis, rank int) {
	labels := []label{{"cause", string(d.Cause)}, {"subject", d.Subject}, {"container", d.Container}, {"confidence", string(d.Confidence)}}
	m.add("diagnosis_severity", "A root cause that was found: 3 warning, 4 critical.", severity(d.Status), labels...)
	m.add("diagnosis_rank", "A root cause's place in the report: 1 is the likeliest.", float64(rank), labels...)
	if d.Share > 0 {
		m.add("diagnosis_share_ratio", "The part of a request's time that a root cause holds.", d.Share, labels...)
	}
}

func (m metrics) addResult(result report.Result, meanings map[[2]string]string) {
	id, subject := label{"id", result.ID}, label{"subject", result.Subject}
	m.add("result_status", "A check's verdict on a subject, in the status label.", 1, id, subject, label{"status", string(result.Status)})
	m.add("result_severity", "A check's verdict on a subject: "+severityHelp, severity(result.Status), id, subject)
	for _, figure := range slices.Sorted(maps.Keys(result.Figures)) {
		name, value := inBaseUnit(figure, result.Figures[figure])
		help := fmt.Sprintf("The figure %s of %s", figure, result.ID)
		if name != figure {
			help += ", in seconds"
		}
		if meaning := meanings[[2]string{result.ID, figure}]; meaning != "" {
			help += ": " + meaning
		}
		m.add(result.ID+"_"+name, help+".", value, subject)
	}
}

func severity(status report.Status) float64 {
	return float64(max(report.OK.Compare(status), 0))
}

func figureMeanings() map[[2]string]string {
	meanings := map[[2]string]string{}
	for _, check := range checks.Catalog() {
		for _, figure := range check.Figures {
			meanings[[2]string{check.ID, figure.Name}] = figure.Meaning
		}
	}
	return meanings
}

// inBaseUnit gives times in seconds, as Prometheus's naming rules ask.
func inBaseUnit(name string, value float64) (string, float64) {
	if stem, ok := strings.CutSuffix(name, "_ms"); ok {
		return stem + "_seconds", value / 1000
	}
	if stem, ok := strings.CutSuffix(name, "_s"); ok {
		return stem + "_seconds", value
	}
	return name, value
}

// metrics keeps each metric's samples together, and each series once: the parser refuses anything else.
type metrics struct {
	byName map[string]*metric
	place  []label // of the report at hand
}

type metric struct {
	help   string
	series map[string]float64 // by the text of the labels
}

type label struct{ name, value string }

func (m metrics) add(name, help string, value float64, labels ...label) {
	name = "podtriage_" + strings.Map(metricNameRune, name)
	if m.byName[name] == nil {
		m.byName[name] = &metric{help: strings.ReplaceAll(safetext.Escape(help), `\`, `\\`), series: map[string]float64{}}
	}
	var pairs []string
	for _, l := range slices.Concat(m.place, labels) {
		if l.value != "" { // To Prometheus an empty label is no label.
			escaped := strings.ReplaceAll(strings.ReplaceAll(safetext.Escape(l.value), `\`, `\\`), `"`, `\"`)
			pairs = append(pairs, l.name+`="`+escaped+`"`)
		}
	}
	series := ""
	if len(pairs) > 0 {
		series = "{" + strings.Join(pairs, ",") + "}"
	}
	if _, seen := m.byName[name].series[series]; !seen {
		m.byName[name].series[series] = value
	}
}

func metricNameRune(r rune) rune {
	if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
		return r
	}
	return '_'
}

func (m metrics) write(w io.Writer) error {
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(m.byName)) {
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, m.byName[name].help)
		for _, series := range slices.Sorted(maps.Keys(m.byName[name].series)) {
			// Twelve digits hold a Unix time, and drop what only the division by 1000 made.
			fmt.Fprintf(&text, "%s%s %.12g\n", name, series, m.byName[name].series[series])
		}
	}
	_, err := text.WriteTo(w)
	return err
}
