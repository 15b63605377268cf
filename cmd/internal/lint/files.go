package lint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podtriage/cmd/internal/input"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// maxReasonBytes bounds what the report keeps of an error, which may quote the file.
const maxReasonBytes = 300

// AddPath reads a file, standard input for "-", or the .yaml, .yml and .json files below a folder,
// except hidden ones. What the user names must hold objects. A folder may hold other files too.
func (in *Input) AddPath(ctx context.Context, path string) error {
	before := in.objects + in.lists
	unreadBefore := len(in.unread)
	var err error
	if info, statErr := os.Stat(path); path != "-" && statErr == nil && info.IsDir() {
		err = in.addFolder(ctx, path, map[string]bool{})
	} else {
		err = in.addFile(ctx, path)
	}
	switch {
	case err != nil || in.objects+in.lists > before:
		return err
	case len(in.unread) > unreadBefore:
		return errors.New(in.unread[unreadBefore].Reason)
	}
	return fmt.Errorf("%s: %w", input.Name(path), ErrNoObjects)
}

// addFolder follows links. entered holds the real paths of the folders so far, so that a loop ends.
func (in *Input) addFolder(ctx context.Context, folder string, entered map[string]bool) error {
	absolute, _ := filepath.Abs(folder) // if the working folder is gone, reading fails below
	target, _ := filepath.EvalSymlinks(absolute)
	if entered[target] {
		return nil
	}
	entered[target] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		err := in.addEntry(ctx, path, entered)
		if ctx.Err() != nil || errors.Is(err, errTooMany) {
			return err
		}
		if err != nil {
			reason := safetext.Clip(safetext.MaskURLs(err.Error()), maxReasonBytes+len(path))
			in.unread = append(in.unread, record.UnreadFile{File: safetext.Escape(path), Reason: safetext.Escape(reason)})
		}
	}
	return nil
}

func (in *Input) addEntry(ctx context.Context, path string, entered map[string]bool) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return in.addFolder(ctx, path, entered)
	case !IsManifestName(path):
		return nil
	case err != nil || !info.Mode().IsRegular():
		return err
	}
	return in.addFile(ctx, path)
}

// IsManifestName reports whether a file of this name is read when its folder is linted.
func IsManifestName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func (in *Input) addFile(ctx context.Context, path string) error {
	file, err := input.Open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	shown := path
	if path == "-" {
		shown = ""
	}
	if err := in.Add(ctx, shown, file); err != nil {
		return fmt.Errorf("%s: %w", input.Name(path), err)
	}
	return nil
}
