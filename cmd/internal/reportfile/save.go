package reportfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"podtriage/checks/report"
	"podtriage/cmd/internal/render"
)

// Save writes the report as JSON. If that fails, an older file of that name stays whole.
func Save(path string, rep report.Report) error {
	return Replace(path, func(w io.Writer) error { return render.JSON(w, rep) })
}

// Replace puts what write produces at path, whole or not at all.
func Replace(path string, write func(io.Writer) error) error {
	return describe(path, replace(path, write))
}

// CheckWritable finds out before a run whether its report could be saved.
func CheckWritable(path string) error {
	target, existing, err := resolve(path)
	if err != nil || isStream(existing) {
		return describe(path, err)
	}
	file, err := createBeside(target)
	if err == nil {
		err = errors.Join(file.Close(), os.Remove(file.Name()))
	}
	return describe(path, err)
}

func replace(path string, write func(io.Writer) error) error {
	target, existing, err := resolve(path)
	if err != nil {
		return err
	}
	if isStream(existing) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	file, err := createBeside(target)
	if err != nil {
		return err
	}
	if existing != nil {
		_ = file.Chmod(existing.Mode().Perm()) // some file systems have no modes
	}
	err = errors.Join(write(file), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), target)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// resolve follows links, so that saving replaces the file and not a link to it.
func resolve(path string) (target string, existing fs.FileInfo, err error) {
	if path == "-" {
		return "", nil, errors.New("for the report on standard output, use -o json")
	}
	existing, err = os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path, nil, nil
	case err != nil || isStream(existing):
		return path, existing, err
	case existing.IsDir():
		return "", nil, errors.New("it is a folder; name a file")
	}
	target, err = filepath.EvalSymlinks(path)
	return target, existing, err
}

// isStream is true of a pipe or a device, which must be written to and never replaced.
func isStream(info fs.FileInfo) bool { return info != nil && !info.Mode().IsRegular() && !info.IsDir() }

// createBeside creates a temporary file in the target's folder. Unlike os.CreateTemp, it leaves the mode to the umask.
func createBeside(target string) (*os.File, error) {
	name := filepath.Join(filepath.Dir(target), fmt.Sprintf(".podtriage-%x.tmp", rand.Uint64()))
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path is the temporary file's
	}
	return fmt.Errorf("cannot save to %s: %w", path, err)
}

// IsReport reports whether a file holds one saved report, and nothing else.
func IsReport(path string) bool {
	var header struct {
		Schema  int    `json:"schema"`
		Version string `json:"version"`
	}
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, &header) == nil && header.Schema > 0 && header.Version != ""
}
