package remote

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/cmd/internal/applog"
	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const (
	maxErrorLines = 3
	// maxLineBytes leaves out dumps and payloads, which are not messages.
	maxLineBytes = 8 << 10
	// minHiddenBytes keeps values such as "true" and "8080" from blotting out ordinary words.
	minHiddenBytes = 6
)

// countFailures adds what the app logged while it was watched. Requests that fail quickly show nowhere else.
func (r *Runner) countFailures(ctx context.Context, pod *manifest.Pod, rep *report.Report) {
	measured := rep.Measurements
	container, err := appContainer(pod, r.Container)
	if err != nil || measured.Vitals == nil || pod.StatusOf(container.Name).State.Running == nil {
		return
	}
	// The report's times are of the node's clock, as the log's are.
	from := measured.StartedAt
	to := from.Add(time.Duration(measured.Vitals.WatchedMS * float64(time.Millisecond)))
	out, err := r.Client.In(pod.Metadata.Namespace).Output(ctx, "logs", "pod/"+pod.Metadata.Name, "--container="+container.Name,
		"--timestamps", "--since-time="+from.UTC().Format(time.RFC3339), "--limit-bytes=8000000")
	log := applog.Count(out, from, to)
	if err != nil {
		log = record.Log{Error: whyUnread(err, "get on pods/log")}
	}
	log.Container = quote(container.Name)
	log.Commonest.Text = quoteOutput(container, r.secrets.of(pod.Metadata.UID), safetext.Clip(log.Commonest.Text, maxLineBytes))
	learn(rep, func(s *record.Snapshot) { s.Log = &log })
}

// readLog adds the error lines at the end of a container's log, and of its previous one.
func readLog(
	ctx context.Context, client kubectl.Client, pod *manifest.Pod, container manifest.Container,
	secrets safetext.Secrets, history *record.History,
) {
	tail := func(flag string) string {
		out, err := client.Output(ctx, "logs", "pod/"+pod.Metadata.Name, "--container="+container.Name,
			"--tail=200", "--limit-bytes=1000000", flag)
		if err != nil && history.LogError == "" {
			history.LogError = whyUnread(err, "get on pods/log")
		}
		return out
	}
	var present, ended string
	switch status := pod.StatusOf(container.Name); {
	case status.State.Running != nil:
		present = tail("--since=" + recent.String())
		if status.LastState.Terminated != nil && restartedRecently(status) {
			ended = tail("--previous")
		}
	case status.State.Terminated != nil:
		ended = tail("--previous=false")
	case status.LastState.Terminated != nil:
		ended = tail("--previous")
	}
	history.ErrorLines = errorLines(container, secrets, present, ended)
}

func restartedRecently(status manifest.ContainerStatus) bool {
	return time.Since(manifest.ParseTime(status.State.Running.StartedAt)) < recent
}

// errorLines picks error lines from the logs of the current container (present) and the previous one (ended). The previous
// one's last error comes first, as each crash repeats it, and then the most frequent.
func errorLines(container manifest.Container, secrets safetext.Secrets, present, ended string) []record.ErrorLine {
	var lines []record.ErrorLine
	index := map[string]int{}
	count := func(log string) (last int) {
		last = -1
		for text := range strings.Lines(log) {
			if len(text) > maxLineBytes || !applog.SpeaksOfError(text) {
				continue
			}
			shape := applog.Shape(text)
			if _, seen := index[shape]; !seen {
				index[shape] = len(lines)
				lines = append(lines, record.ErrorLine{})
			}
			last = index[shape]
			lines[last].Text = text
			lines[last].Count++
		}
		return last
	}
	if last := count(ended); last >= 0 {
		lines[last].Ended = true
	}
	count(present)
	lines = slices.DeleteFunc(lines, func(line record.ErrorLine) bool { return line.Count < 2 && !line.Ended })
	slices.SortStableFunc(lines, func(a, b record.ErrorLine) int { return cmp.Compare(weight(b), weight(a)) })
	lines = lines[:min(len(lines), maxErrorLines)]
	for i := range lines {
		lines[i].Text = quoteOutput(container, secrets, applog.Message(lines[i].Text))
	}
	return lines
}

func weight(line record.ErrorLine) int {
	if line.Ended {
		return math.MaxInt
	}
	return line.Count
}

// quoteOutput makes what the app wrote fit for a report. A value that the spec gives a variable becomes that variable's name.
func quoteOutput(container manifest.Container, secrets safetext.Secrets, text string) string {
	variables := slices.Clone(container.Env)
	// The longest first, as one value may be a part of another.
	slices.SortFunc(variables, func(a, b manifest.EnvVar) int { return len(b.Value) - len(a.Value) })
	text = secrets.Hide(text)
	for _, variable := range variables {
		secrets = secrets.WithVariable(variable.Name, variable.Value)
		if len(variable.Value) >= minHiddenBytes {
			text = strings.ReplaceAll(text, variable.Value, "$"+variable.Name)
		}
	}
	text = strings.Join(strings.Fields(safetext.Quote(text, secrets)), " ")
	return safetext.Clip(safetext.Escape(text), maxQuoteBytes)
}
