package run

import (
	"time"

	"podtriage/probes/record"
)

// Options says what to measure. The zero value is the default run, with safe settings.
type Options struct {
	Sensors []record.Sensor // none means every sensor that applies
	Targets []string        // HOST:PORT or http(s) URLs
	Names   []string        // to look up in DNS, besides the targets' names

	Duration    time.Duration // how long to measure or keep connecting; lifts no safety cap
	Count       int           // attempts per target; lifts the safety caps
	Rate        float64       // attempts per second and target
	Unpaced     bool          // ignore Rate, and send as fast as Concurrency allows
	Concurrency int           // attempts in flight
	Timeout     time.Duration // the wait for each attempt
	NormalClose bool          // finish each handshake and close it normally, not half-open
	IPVersion   int           // 4 or 6; 0 means either
	ClosedPort  int           // a port with no listener on the targets' hosts, to compare with
	Slow        time.Duration // requests that take longer are a finding; 0 means 250 ms
	Share       int           // the number of runs that share the rate and the safety caps

	PID        int      // the app's process; 0 means find it
	EnvFile    *File    // a saved environment
	PodFile    *File    // the pod, as JSON or YAML
	ResolvConf *File    // in place of /etc/resolv.conf
	Shells     []string // to time in place of bash and sh
	DNSServers []string // in place of the servers of resolv.conf

	// Stacks also asks the app's runtime for its stacks, where they cannot be read passively.
	Stacks bool

	// Staged names faults that the caller has made on purpose. The report says so, and the run
	// acts as outside a pod: it examines no API Service, resolver or app unless they are named.
	Staged []string
}

// File is an input that the caller has read.
type File struct {
	Name string // for messages
	Data []byte
}
