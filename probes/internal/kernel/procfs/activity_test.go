package procfs

import "testing"

const netstatSample = "TcpExt: SyncookiesSent ListenOverflows ListenDrops\nTcpExt: 1 42 50\nIpExt: InNoRoutes\nIpExt: 0\n"

func TestNetCounterIsFoundByName(t *testing.T) {
	if got, err := parseTCPCounters("", netstatSample); got.ListenOverflows != 42 || err != nil {
		t.Errorf("got %+v, %v; want 42", got, err)
	}
	for _, text := range []string{"", "TcpExt: A ListenOverflows\nTcpExt: 1\n", "TcpExt: ListenOverflows\n"} {
		if got, err := parseTCPCounters("", text); err == nil {
			t.Errorf("%q gave %+v, want an error", text, got)
		}
	}
}

func TestEphemeralPortsLeaveOutTheReserved(t *testing.T) {
	for reserved, want := range map[string]int{"": 100, "80": 100, "1005": 99, "990-1009,1050,1099-2000": 88} {
		if got, err := parseEphemeralPorts("1000\t1099", reserved); got.Count != want || err != nil {
			t.Errorf("reserved %q: got %+v, %v; want %d", reserved, got, err, want)
		}
	}
}

func FuzzVitalsFiles(f *testing.F) {
	f.Add(netstatSample, "")
	f.Add("32768\t60999", "1,40000-41000")
	f.Add("700 30 2", "-")
	f.Fuzz(func(t *testing.T, text, reserved string) {
		_, _ = parseTCPCounters(text, text)
		parseUDPSockets(text)
		parseUnixListeners(text)
		parseCPUTimes(text)
		parseFileInfo(text)
		if ports, _ := parseEphemeralPorts(text, reserved); ports.Count < 0 || ports.Count > 1<<16 {
			t.Errorf("%d ports", ports.Count)
		}
	})
}
