package binaries

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// program is the head of an ELF file with one segment.
func program(machine elf.Machine, segment elf.ProgType) []byte {
	var file bytes.Buffer
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	_ = binary.Write(&file, binary.LittleEndian, header)
	_ = binary.Write(&file, binary.LittleEndian, elf.Prog64{Type: uint32(segment)})
	return file.Bytes()
}

func TestOnlyAStaticBuildForTheNodeIsTaken(t *testing.T) {
	for _, test := range []struct {
		file    string
		content []byte
		problem string
	}{
		{"podtriage-linux-arm64", program(elf.EM_AARCH64, elf.PT_LOAD), ""},
		{"podtriage", program(elf.EM_AARCH64, elf.PT_LOAD), ""},
		{"podtriage", program(elf.EM_AARCH64, elf.PT_INTERP), "is not static"},
		{"podtriage", program(elf.EM_X86_64, elf.PT_LOAD), "no podtriage for linux/arm64"},
		{"podtriage-linux-arm64", []byte("text"), "is no whole program"},
	} {
		folder := &Folder{Path: t.TempDir()}
		if err := os.WriteFile(filepath.Join(folder.Path, test.file), test.content, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := folder.For("aarch64")
		command := "CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -ldflags='-s -w' -o " + folder.Path + "/podtriage-linux-arm64 ./cmd/podtriage"
		if (err == nil) != (test.problem == "") || err != nil && (!strings.Contains(err.Error(), test.problem) || !strings.HasSuffix(err.Error(), command)) {
			t.Errorf("%s: got %v, want %q", test.file, err, test.problem)
		}
	}
}
