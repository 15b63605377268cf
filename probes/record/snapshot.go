// Package record holds what a run measured: the Snapshot, and one file of records for each sensor.
// It is data only, so checks and views can use it on any system.
package record

import (
	"slices"
	"time"
)

// Sensor names one kind of measurement. Each is also a command.
type Sensor string

// The sensors, in the order of a default run.
const (
	SensorEnv        Sensor = "env"
	SensorExec       Sensor = "exec"
	SensorConnect    Sensor = "connect"
	SensorDNS        Sensor = "dns"
	SensorHTTP       Sensor = "http"
	SensorExecProbes Sensor = "probes"
	SensorApp        Sensor = "app"
	SensorStacks     Sensor = "stacks"
	SensorNode       Sensor = "node"
)

// Snapshot is all that a run has measured so far. Nothing that it points to changes afterwards.
// A record is nil when its sensor has not run or does not apply.
type Snapshot struct {
	StartedAt time.Time  `json:"started_at"`
	ElapsedS  float64    `json:"elapsed_s"`
	Request   Request    `json:"request"`
	Progress  []Progress `json:"progress,omitempty"`
	Place     Place      `json:"place,omitzero"`
	App       *App       `json:"app,omitempty"`
	// Owner is set while another container of the pod is judged in the app's place.
	Owner Owner `json:"-"`
	// Containers is from the pod file, if that is this pod's.
	Containers []ContainerState `json:"containers,omitempty"`

	Env        *Env        `json:"env,omitempty"`
	Exec       *Exec       `json:"exec,omitempty"`
	Connect    *Connect    `json:"connect,omitempty"`
	DNS        *DNS        `json:"dns,omitempty"`
	HTTP       *HTTP       `json:"http,omitempty"`
	ExecProbes *ExecProbes `json:"probes,omitempty"`
	Vitals     *Vitals     `json:"vitals,omitempty"`
	Stacks     *Stacks     `json:"stacks,omitempty"`
	Node       *Node       `json:"node,omitempty"`
	Manifests  *Manifests  `json:"manifests,omitempty"`

	// SealedSecrets lets the plugin that started the run mask the app's log. It is checksums, encrypted
	// to a key that only that process holds, and the plugin takes it out of the report.
	SealedSecrets string `json:"sealed_secrets,omitempty"`

	// The kubectl plugin adds these.
	Plugin          *Plugin          `json:"plugin,omitempty"`
	Headroom        *Headroom        `json:"headroom,omitempty"`
	RefusedStart    *RefusedStart    `json:"refused_start,omitempty"`
	Histories       []History        `json:"histories,omitempty"`
	Log             *Log             `json:"log,omitempty"`
	OtherContainers []OtherContainer `json:"other_containers,omitempty"`
	PeerOwners      []PeerOwner      `json:"peer_owners,omitempty"`
	// Awaited is true when --follow chose this pod, because another pod spends much of its time waiting for it.
	Awaited bool `json:"awaited,omitempty"`
}

// Request is what the user asked for, with secrets masked.
type Request struct {
	Sensors []Sensor `json:"probes,omitempty"` // those asked for by name; none in a default run
	Targets []string `json:"targets,omitempty"`
	Names   []string `json:"names,omitempty"`
	PID     int      `json:"pid,omitempty"`
	Staged  []string `json:"staged,omitempty"` // the faults of a demo
}

// Named reports whether the user asked for the sensor by name.
func (r Request) Named(sensor Sensor) bool { return slices.Contains(r.Sensors, sensor) }

// State is how far a sensor has come.
type State string

// The states of a sensor.
const (
	Waiting State = "waiting"
	Running State = "running"
	Done    State = "done"
	Stopped State = "stopped" // cut short
)

// Progress is one sensor's part of the run.
type Progress struct {
	Sensor   Sensor  `json:"probe"`
	State    State   `json:"state"`
	Fraction float64 `json:"fraction"` // of its planned work; a sensor that keeps going stays at 1
	// Failure is set when a bug of ours ended the sensor, whose State is then Stopped. Its record,
	// if it has one, is the last that it published. The text is masked, escaped and bounded.
	Failure string `json:"failure,omitempty"`
}

func (p Progress) finished() bool { return p.Failure == "" && (p.State == Done || p.Fraction >= 1) }

// Finished reports whether the sensor has done all its planned work.
func (s Snapshot) Finished(sensor Sensor) bool {
	return slices.ContainsFunc(s.Progress, func(p Progress) bool { return p.Sensor == sensor && p.finished() })
}

// Complete reports whether every sensor has done all its planned work.
func (s Snapshot) Complete() bool {
	return s.RefusedStart == nil && !s.LeftAlone() && !slices.ContainsFunc(s.Progress, func(p Progress) bool { return !p.finished() })
}
