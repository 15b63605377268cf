package golang

import (
	"encoding/binary"
	"io"
	"os"
	"strings"
	"testing"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/stacks/reader"
)

// damaged changes bytes of what is read. Each four bytes of its script say which read, where in it, and how.
type damaged struct {
	from   io.ReaderAt
	script []byte
	reads  byte
}

func (d *damaged) ReadAt(into []byte, address int64) (int, error) {
	n, err := d.from.ReadAt(into, address)
	d.reads++
	for step := d.script; len(step) >= 4 && n > 0; step = step[4:] {
		if step[0] == d.reads {
			into[int(binary.LittleEndian.Uint16(step[1:]))%n] ^= step[3]
		}
	}
	return n, err
}

// FuzzMemory reads the test's own process, with damage to its memory and to its executable.
func FuzzMemory(f *testing.F) {
	f.Add([]byte{}, []byte{})
	f.Add([]byte{9, 56, 0, 0x80, 10, 8, 0, 0xff, 11, 15, 0, 0x80, 12, 144, 0, 6}, []byte{})
	f.Add([]byte{}, []byte{40, 0, 0, 0xff, 90, 3, 0, 0x80, 200, 16, 0, 1})
	file, err := os.Open("/proc/self/exe")
	must(f, err)
	defer file.Close()
	intact, err := readProgram(file)
	must(f, err)
	bias, err := loadBias(intact, procfs.Default.Self())
	must(f, err)
	l, known := intact.layout()
	if !known {
		f.Fatalf("layouts lacks %s, which builds this test", intact.version)
	}
	f.Fuzz(func(t *testing.T, memoryScript, fileScript []byte) {
		p, err := readProgram(&damaged{from: file, script: fileScript})
		if err != nil {
			return
		}
		r, err := newMemoryReader(p, l, &damaged{from: reader.ProcessMemory(os.Getpid()), script: memoryScript}, bias)
		if err != nil {
			return
		}
		r.pause = func() {}
		for range 3 {
			sample, _ := r.Sample(t.Context(), nil)
			wantBounded(t, sample)
		}
	})
}

func FuzzProfile(f *testing.F) {
	f.Add("goroutine profile: total 3\n3 @ 0x47b1ce 0x47f2c7\n# labels: {}\n#\t0x47f2c6\ttime.Sleep+0x166\truntime/time.go:363\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		sample, _ := parseProfile(strings.NewReader(text))
		wantBounded(t, sample)
	})
}

func wantBounded(t *testing.T, sample reader.Sample) {
	for _, thread := range sample.Threads {
		if len(thread.Frames) == 0 || len(thread.Frames) > reader.MaxFrames || thread.Count < 1 {
			t.Fatalf("%d goroutines with %d frames", thread.Count, len(thread.Frames))
		}
	}
}
