package threads

import (
	"encoding/binary"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/test/testlab"
)

// mountSilentFUSE gives the calling thread, and no other, a FUSE mount whose server answers only the handshake.
func mountSilentFUSE(device int, folder string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("silent", folder, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device)); err != nil {
		return err
	}
	request := make([]byte, 1<<20)
	if _, err := unix.Read(device, request); err != nil {
		return err
	}
	// The header and the start of fuse_init_out, as in fuse(4).
	reply := struct {
		Length, Error uint32
		Request       uint64
		Major, Minor  uint32
	}{Length: 24, Request: binary.NativeEndian.Uint64(request[8:]), Major: 7, Minor: 12}
	encoded, _ := binary.Append(nil, binary.NativeEndian, reply)
	_, err := unix.Write(device, encoded)
	return err
}

func TestWaitForAFUSEServerIsADiskWait(t *testing.T) {
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	testlab.Need(t, err == nil, "needs /dev/fuse: %v", err)
	folder := t.TempDir()
	c := newCast(t)
	defer unix.Close(device) // which ends the wait
	mounted := make(chan error)
	c.start("reader", func() {
		mounted <- mountSilentFUSE(device, folder)
		_, _ = os.Stat(folder + "/file")
	})
	err = <-mounted
	testlab.Need(t, err == nil, "needs the right to mount: %v", err)

	testlab.Eventually(t, "the thread is in a disk wait", func() bool {
		mean := groupNamed(t, watch(follow(t, os.Getpid()), 4, false), "reader").Mean
		return mean.InDisk == 1 && mean.InFUSE == 1
	})
}
