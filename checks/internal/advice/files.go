package advice

import (
	"fmt"
	"strings"

	"podtriage/internal/safetext"
)

// These lines run in the app's image, so they keep to what both GNU's tools and BusyBox's accept.

// FreeSpace shows how full a mount is.
func FreeSpace(mount string) string { return "df -h " + safetext.ShellWord(mount) }

// SpaceByFolder shows what takes a mount's room, two levels deep.
func SpaceByFolder(mount string) string { return "du -xh -d 2 " + safetext.ShellWord(mount) }

// FilesByFolder shows which folders of a mount hold most files, two levels deep.
func FilesByFolder(mount string) string {
	const levels = 2
	fields := strings.Count(strings.TrimSuffix(mount, "/"), "/") + 1 + levels
	const count = "find %s -xdev | sed 's|/[^/]*$|/|' | cut -d/ -f1-%d | sort | uniq -c | sort -n | tail"
	return fmt.Sprintf(count, safetext.ShellWord(mount), fields)
}
