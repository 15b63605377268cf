package main

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/proctext"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

const (
	terminationPath = "/dev/termination-log"
	// maxTerminationBytes is what the kubelet reads; of a longer file it keeps the end.
	maxTerminationBytes = 4096
	// maxTerminationLine leaves room for ten findings or more.
	maxTerminationLine = 400
)

// writeTerminationMessage puts the verdict into the container's status. The report is
// in the log too, so a failure here is ignored.
func writeTerminationMessage(rep report.Report) {
	info, err := os.Lstat(terminationPath)
	if err != nil || !info.Mode().IsRegular() || !ownsContainer(os.DirFS("/proc")) {
		return
	}
	file, err := os.OpenFile(terminationPath, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return
	}
	_, _ = file.WriteString(terminationMessage(rep))
	_ = file.Close()
}

// terminationMessage is the verdict, then a line for each diagnosis and each finding while they fit.
func terminationMessage(rep report.Report) string {
	var lines []string
	add := func(status report.Status, name, summary string) {
		line := fmt.Sprintf("%s %s: %s", strings.ToUpper(string(status)), name, summary)
		lines = append(lines, safetext.Clip(safetext.Escape(line), maxTerminationLine)+"\n")
	}
	for _, d := range rep.Diagnoses {
		add(d.Status, fmt.Sprintf("cause %s (%s)", view.CauseName(d), d.Confidence), summaryWithTime(d))
	}
	for _, r := range rep.Results {
		if r.Status.AtLeast(report.Unknown) {
			add(r.Status, r.ID+" "+r.Subject, r.Summary)
		}
	}
	findings := len(lines) - len(rep.Diagnoses)
	message := fmt.Sprintf("podtriage: %s; %s in %s", rep.Status, human.Plural(findings, "finding"),
		human.Plural(len(rep.Results), "result"))
	if !rep.Complete {
		message += "; cut short"
	}
	message += "\n"
	for i, line := range lines {
		rest := fmt.Sprintf("and %s more in the log\n", human.Count(len(lines)-i))
		if len(message)+len(line)+len(rest) > maxTerminationBytes {
			return message + rest
		}
		message += line
	}
	return message
}

func summaryWithTime(d report.Diagnosis) string {
	if d.When == nil {
		return d.Summary
	}
	return d.Summary + ". " + d.When.Summary
}

// ownsContainer reports whether podtriage is the container's command, or was started by it. Under kubectl exec
// it is not, and the termination log is the app's. The runtime starts the container and each exec in a
// session of its own, so ours must be the oldest session that has this termination log mounted.
func ownsContainer(proc fs.FS) bool {
	self, ok := readStat(proc, "self")
	if ok && self.Session == 1 {
		return true
	}
	// The PID namespace may be the pod's, the node's, or that of the app that we debug.
	leader, found := readStat(proc, strconv.Itoa(self.Session))
	mount := terminationMount(proc, "self")
	entries, err := fs.ReadDir(proc, ".")
	if !ok || !found || mount == "" || err != nil {
		return false
	}
	sawInit := false // with hidepid, the app may be there unseen
	for _, entry := range entries {
		other, ok := readStat(proc, entry.Name())
		sawInit = sawInit || ok && other.PID == 1
		leadsOtherSession := ok && (other.Session == other.PID || other.PID == 1) && other.PID != self.Session
		if leadsOtherSession && other.Started <= leader.Started && terminationMount(proc, entry.Name()) == mount {
			return false
		}
	}
	return sawInit
}

func readStat(proc fs.FS, pid string) (proctext.Stat, bool) {
	text, _ := fs.ReadFile(proc, pid+"/stat") // an unreadable file fails to parse
	stat, err := proctext.ParseStat(text)
	return stat, err == nil
}

// terminationMount gives the device and path of the node's file behind a process's termination log.
func terminationMount(proc fs.FS, pid string) string {
	text, _ := fs.ReadFile(proc, pid+"/mountinfo")
	for _, mount := range proctext.ParseMounts(text) {
		if mount.Point == terminationPath {
			return mount.Device + " " + mount.Root
		}
	}
	return ""
}
