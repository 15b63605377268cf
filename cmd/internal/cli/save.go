package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"podtriage/cmd/internal/lint"
	"podtriage/cmd/internal/reportfile"
)

// checkSaveSparesInputs refuses to write the report over a file that the command reads, unless
// that is an earlier report.
func (c *Call) checkSaveSparesInputs() error {
	saved, err := os.Stat(c.Save)
	if err != nil || !saved.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose
	}
	inputs := []string{c.EnvFile, c.PodFile, c.ResolvConf}
	if c.Command.operands.choices.files {
		inputs = append(inputs, c.Operands...)
	}
	isRead := slices.ContainsFunc(inputs, func(path string) bool { return covers(path, c.Save, saved) })
	if isRead && !reportfile.IsReport(c.Save) {
		return fmt.Errorf("--save %s would overwrite an input of this command; name another file", c.Save)
	}
	return nil
}

// covers reports whether reading input would read the file at path: under any name, or as part of a folder.
func covers(input, path string, file os.FileInfo) bool {
	info, err := os.Stat(input)
	if input == "-" {
		info, err = os.Stdin.Stat()
	}
	if err != nil {
		return false
	}
	if !info.IsDir() || !lint.IsManifestName(path) {
		return os.SameFile(info, file)
	}
	folder, _ := filepath.Abs(path) // it exists
	for folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		if parent, err := os.Stat(folder); err == nil && os.SameFile(info, parent) {
			return true
		}
	}
	return false
}
