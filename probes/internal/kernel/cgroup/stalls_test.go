package cgroup

import (
	"testing"
	"time"
)

func TestReadsStallsTasksAndIOOnV2(t *testing.T) {
	g, err := openFake(t, v2Process("/", "/").under(appView, limitedV2).under(appView, files{
		"memory.pressure": "some avg10=15.00 avg60=0.00 avg300=0.00 total=2500\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=900\n",
		"pids.current":    "7\n", "pids.max": "10\n", "pids.events": "max 3\n",
		"io.pressure": "",
		"io.stat":     "8:0 rbytes=100 wbytes=20 rios=3 wios=4 dbytes=9 dios=9\n",
	}))
	if err != nil {
		t.Fatal(err)
	}
	if stalled, _ := g.Stalled(OnMemory); stalled != 2500*time.Microsecond {
		t.Errorf("stalled for %v", stalled)
	}
	if _, known := g.Stalled(OnIO); known {
		t.Error("a missing account passed for no stall")
	}
	if tasks, _ := g.Tasks(); tasks != (Tasks{Current: 7, Limit: 10, Refused: 3}) {
		t.Errorf("%+v", tasks)
	}
	if io := g.IO()["8:0"]; io != (IO{Operations: 7, Bytes: 120}) {
		t.Errorf("%+v", io)
	}
}

func TestACopyOfThePodsLimitYieldsToThePods(t *testing.T) {
	const pod = "/kubepods/pod01234567-89ab-cdef-0123-456789abcdef"
	g, err := openFake(t, v2Process(pod+"/app", "/").under(appView+pod+"/app", limitedV2).under(appView+pod, limitedV2).
		under(appView+pod, files{"cgroup.procs": "", "memory.current": "990\n"}))
	if err != nil {
		t.Fatal(err)
	}
	if memory, err := g.Memory(); !memory.OfPod || memory.UsedBytes != 990 {
		t.Errorf("%+v, %v", memory, err)
	}
}
