package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// toLog is the name under which a report is saved to the container's log.
const toLog = "-"

// useTool handles the keys that work in every panel.
func (m *model) useTool(key string) {
	switch key {
	case "c", "y":
		m.copyPart("fix", fixOf)
	case "C", "Y":
		m.copyPart("command", commandOf)
	case "s":
		m.askSave()
	case "U":
		m.options.ASCII = !m.options.ASCII
	case "a", "K", "L", "r", "R", "f", " ":
		if m.steerable() {
			m.steer(key)
		}
	}
}

// steerable tells the user when there is no run to steer.
func (m *model) steerable() bool {
	if !m.live() {
		m.refuse("This is a saved report: nothing is running.")
	}
	return m.live()
}

func (m *model) steer(key string) {
	switch key {
	case "a":
		m.prompt = &prompt{label: "Add target:", about: "HOST:PORT or an http(s) URL.", accept: m.addTarget}
	case "K":
		m.keepConnecting = !m.keepConnecting
		m.collector.KeepConnecting(m.keepConnecting)
		m.unfreeze()
		hasTargets := hasConnects(m) || len(m.snapshot().Request.Targets) > 0
		if m.keepConnecting && hasTargets {
			m.notify("Connecting, within any safety cap, until you press K again.")
		} else if m.keepConnecting {
			m.notify("Targets will be connected to until you press K again. Press a to add one.")
		}
	case "L":
		m.toggleCaps()
	case "r":
		m.rerunChosen()
	case "R":
		var all []record.Sensor
		for _, progress := range m.snapshot().Progress {
			all = append(all, progress.Sensor)
		}
		m.rerun(all...)
	default:
		m.frozen = !m.frozen
		m.refresh()
	}
}

// unfreeze follows each change to the run, whose effect a frozen screen would hide.
func (m *model) unfreeze() {
	m.frozen = false
	m.refresh()
}

func (m *model) addTarget(text string) error {
	before := len(m.collector.Snapshot().Request.Targets)
	if err := m.collector.AddTarget(text); err != nil {
		return err
	}
	m.unfreeze()
	targets := m.snapshot().Request.Targets
	if len(targets) == before {
		return errors.New("that is a target already")
	}
	m.showTarget(targets[len(targets)-1])
	return nil
}

func (m *model) removeTarget(label string) {
	if err := m.collector.RemoveTarget(label); err != nil {
		m.refuse(err.Error())
		return
	}
	m.unfreeze()
	m.notify("Removed " + label + ".")
}

func (m *model) toggleCaps() {
	set := func(string) error {
		m.capsLifted = !m.capsLifted
		m.collector.LiftCaps(m.capsLifted)
		m.unfreeze()
		return nil
	}
	if m.capsLifted {
		_ = set("")
		m.notify("The safety caps hold again.")
		return
	}
	m.prompt = &prompt{
		label: "Lift the safety caps?", yesOrNo: true, accept: set,
		about: "Many connects to a public address can use up a NAT gateway's ports, and MySQL bans a host that aborts many handshakes.",
	}
}

// rerunChosen takes the sensor behind the finding under the cursor, or else the tab's.
func (m *model) rerunChosen() {
	sensor := m.catalog.sensorOf(m.tab.title)
	if result := m.front().finding(); result != nil {
		sensor = cmp.Or(m.catalog.of(result).Sensor, sensor)
	}
	if sensor == "" {
		m.refuse("Choose a finding or a panel to rerun, or press R for all.")
		return
	}
	m.rerun(sensor)
}

func (m *model) rerun(list ...record.Sensor) {
	var names []string
	for _, sensor := range list {
		if err := m.collector.Rerun(sensor); err != nil {
			m.refuse(err.Error())
			return
		}
		names = append(names, string(sensor))
	}
	m.unfreeze()
	m.notify("Started " + human.List(names) + " afresh.")
}

func (m *model) askSave() {
	if m.options.Save == nil {
		return
	}
	p := &prompt{label: "Save as:", suggested: true, accept: m.saveUnlessTaken}
	p.text = m.report.StartedAt.UTC().Format("podtriage-20060102-150405.json")
	if m.options.SavesElsewhere {
		p.about = "It goes to your machine, into the folder where you ran the plugin. No file is replaced."
		p.accept = m.save
	} else if m.hasLog() {
		p.text = toLog
		p.about = "A debug container's files end with it. The name - saves to its log, which stays."
	}
	m.prompt = p
}

// hasLog is true in a debug container. Under kubectl exec nothing keeps the output.
func (m *model) hasLog() bool {
	s := m.snapshot()
	return m.live() && s.Place.InPod && (s.App == nil || !s.App.SameContainer)
}

func (m *model) saveUnlessTaken(name string) error {
	if name == toLog && !m.hasLog() {
		return errors.New("only a debug container has a log to save to; name a file")
	}
	if info, err := os.Stat(name); name != toLog && err == nil && info.Mode().IsRegular() {
		replace := func(string) error { return m.save(name) }
		m.prompt = &prompt{label: "Replace it?", about: name + " exists.", yesOrNo: true, accept: replace}
		return nil
	}
	return m.save(name)
}

func (m *model) save(name string) error {
	m.repaint = true // the name may be that of this terminal
	err := m.options.Save(name, m.report)
	switch {
	case err == nil && m.options.SavesElsewhere:
		m.notify("Sent to your machine. The plugin names the file when you quit.")
	case err != nil && name != toLog && m.hasLog() && !m.options.SavesElsewhere:
		return fmt.Errorf("%w; the name - saves to the container's log", err)
	case err != nil:
		return err
	case name == toLog:
		place := m.snapshot().Place
		pod := safetext.ShellWord(cmp.Or(place.Pod, "POD"))
		if place.Namespace != "" {
			pod += " -n " + safetext.ShellWord(place.Namespace)
		}
		m.notify(fmt.Sprintf("Saved to the log. Read it with: kubectl logs %s -c %s | podtriage show -",
			pod, safetext.ShellWord(cmp.Or(place.Container, "DEBUGGER"))))
	default:
		m.notify("Saved. Read it with: podtriage show " + safetext.ShellWord(name))
	}
	return nil
}

func (m *model) copyPart(what string, part func(*report.Result) string) {
	text := ""
	if result := m.front().finding(); result != nil {
		text = part(m.withFixOfCause(result))
	}
	m.copyText(what, text)
}

func (m *model) copyText(what, text string) {
	if text == "" {
		m.refuse("There is no " + what + " to copy here.")
		return
	}
	// A saved report may hold anything, and the clipboard ends up in a shell.
	lines := strings.Split(strings.Trim(text, "\n"), "\n")
	for i, raw := range lines {
		lines[i] = safetext.Escape(strings.TrimPrefix(raw, "$ "))
	}
	m.copied = strings.Join(lines, "\n")
	m.notify("Sent the " + what + " to your clipboard, if the terminal allows that (OSC 52).")
}

func fixOf(result *report.Result) string {
	if result.Fix == "" && len(result.Suspects) > 0 {
		return result.Suspects[0].Fix
	}
	return result.Fix
}

// commandOf gives the first command of the fix, or the one that confirms the likeliest suspect.
func commandOf(result *report.Result) string {
	if command := layout.FirstCommand(result.Fix); command != "" {
		return command
	}
	if len(result.Suspects) > 0 {
		return result.Suspects[0].Confirm
	}
	return ""
}
