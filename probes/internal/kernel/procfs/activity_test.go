package procfs

import "testing"

const netstatSample = "TcpExt: SyncookiesSent ListenOverflows ListenDrops\nTcpExt: 1 42 50\nIpExt: InNoRoutes\nIpExt: 0\n"

func TestNetCounterIsFoundByName(t *testing.T) {
	if got, err := parseListenOverflows(netstatSample); got != 42 || err != nil {
		t.Errorf("got %d, %v; want 42", got, err)
	}
	for _, text := range []string{"", "TcpExt: A ListenOverflows\nTcpExt: 1\n", "TcpExt: ListenOverflows\n"} {
		if got, err := parseListenOverflows(text); err == nil {
			t.Errorf("%q gave %d, want an error", text, got)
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

func TestScheduleThatIsNotKeptIsNoZeroWait(t *testing.T) {
	if s, ok := parseSchedule("0 0 0\n"); ok {
		t.Errorf("got %+v from a kernel without the account", s)
	}
	if s, ok := parseSchedule("700 30 2\n"); !ok || s != (Schedule{Ran: 700, Waited: 30}) {
		t.Errorf("got %+v, %v", s, ok)
	}
}

func FuzzVitalsFiles(f *testing.F) {
	f.Add(netstatSample, "")
	f.Add("32768\t60999", "1,40000-41000")
	f.Add("700 30 2", "-")
	f.Fuzz(func(t *testing.T, text, reserved string) {
		_, _ = parseListenOverflows(text)
		parseSchedule(text)
		if ports, _ := parseEphemeralPorts(text, reserved); ports.Count < 0 || ports.Count > 1<<16 {
			t.Errorf("%d ports", ports.Count)
		}
	})
}
