package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
)

// outcome judges a container that has ended, by its status and its log.
func (j *job) outcome(pod *manifest.Pod, log []byte, logErr error) (report.Report, error) {
	end := pod.StatusOf(j.name).State.Terminated
	rep, parseErr := reportfile.Parse(log)
	if parseErr == nil {
		return j.asEnded(pod, rep), nil
	}
	said := lastWords(end.Message + "\n" + string(log))
	switch {
	case end.ExitCode == verdict.Incomplete && strings.Contains(said, "passed its deadline"):
		return rep, errDeadline
	case end.ExitCode == verdict.WrongCall && strings.Contains(said, "unknown flag: --call-file"):
		return rep, fmt.Errorf("%w of this plugin's version: build %s again", ErrWrongImage, j.image)
	case end.ExitCode == verdict.WrongCall && strings.HasPrefix(said, "podtriage: "):
		return rep, fmt.Errorf("%w: %s", ErrArguments, strings.TrimPrefix(said, "podtriage: "))
	case isTooLong(end.Message):
		return rep, &tooLongError{j, lastWords(end.Message)}
	case isTooLong(said):
		return rep, &tooLongError{j, said}
	case end.Reason == "OOMKilled":
		j.noteFindings(end.Message)
		return rep, j.outOfMemory()
	case j.appRestarted(pod):
		j.noteFindings(end.Message)
		return rep, fmt.Errorf("container %s stopped during the run, which may have caused that; see: %s",
			j.app, j.client.Line("logs", "pod/"+j.host, "--container="+j.app, "--previous"))
	case isWrongImage(said):
		return rep, j.wrongImage(said)
	case logErr != nil && end.Reason != "StartError":
		return rep, j.lostLog(logErr, end.Message)
	case errors.Is(parseErr, io.ErrUnexpectedEOF):
		j.noteFindings(end.Message)
		return rep, fmt.Errorf("%w; the node's runtime did not log all of it, so run this again", parseErr)
	case !errors.Is(parseErr, reportfile.ErrNoReport):
		return rep, parseErr
	}
	return rep, fmt.Errorf("the debug container ended with code %d and left no report: %s",
		end.ExitCode, cmp.Or(said, end.Reason, "its log is empty"))
}

func (j *job) outOfMemory() error {
	next := "try -- app, which needs less and shows the app's memory"
	if j.Pod == nil || j.purpose != "" || len(j.args) > 0 && j.args[0] == "app" {
		next = "raise the limit, or try a replica with more room"
	}
	return fmt.Errorf("the debug container was killed for lack of memory: it counts against the limit of pod %s, "+
		"which has too little left; %s",
		j.host, next)
}

// noteFindings shows what the termination message kept of a report that was lost.
func (j *job) noteFindings(message string) {
	summary, ours := strings.CutPrefix(strings.TrimSpace(message), "podtriage: ")
	lines := strings.Split(summary, "\n")
	if !ours || len(lines) == 1 {
		return
	}
	text := fmt.Sprintf("The report of pod %s is lost, but the container's status kept its findings:", j.host)
	for _, line := range lines[1:] {
		text += "\n- " + safetext.Escape(strings.TrimSuffix(line, " in the log"))
	}
	j.note(text)
}

// asEnded trusts a report to be complete only if podtriage ended the container itself.
func (j *job) asEnded(pod *manifest.Pod, rep report.Report) report.Report {
	code := pod.StatusOf(j.name).State.Terminated.ExitCode
	rep.Complete = rep.Complete && slices.Contains([]int{verdict.Passed, verdict.Failed, verdict.Incomplete}, code)
	return rep
}

func (j *job) appRestarted(now *manifest.Pod) bool {
	status := now.StatusOf(j.app)
	return j.app != "" && (status.State.Running == nil || status.RestartCount != j.Pod.StatusOf(j.app).RestartCount)
}

// lastWords is the last line of a container's text, fit to show.
func lastWords(text string) string {
	text = strings.TrimSpace(text)
	line := text[strings.LastIndexByte(text, '\n')+1:]
	return safetext.Clip(safetext.Escape(line), maxLastWords)
}
