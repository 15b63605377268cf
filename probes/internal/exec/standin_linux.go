package exec

import (
	"slices"
	"strconv"
	"strings"

	"podtriage/internal/servicelinks"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/record"
)

// forChild gives the environment to time, whole and as enableServiceLinks: false would leave it.
// What could make a child run code is replaced by a stand-in of the same size, and so is
// every variable of another's that is not a link.
func forChild(s environments.Source) (full, withoutLinks []string) {
	full = make([]string, len(s.Entries))
	for i, entry := range s.Entries {
		link := s.Links.IsLink[i]
		if !link && (s.Origin != record.OriginSelf || isStartupHook(entry)) {
			entry = standIn(entry, i)
		}
		full[i] = entry
		if !link || isAPILink(entry) {
			withoutLinks = append(withoutLinks, entry)
		}
	}
	return full, withoutLinks
}

func isAPILink(entry string) bool {
	rest, found := strings.CutPrefix(entry, servicelinks.APIService+"_")
	return found && (strings.HasPrefix(rest, "PORT") || strings.HasPrefix(rest, "SERVICE_HOST=") || strings.HasPrefix(rest, "SERVICE_PORT"))
}

// isStartupHook knows the variables through which a shell or the loader finds code to run.
func isStartupHook(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return strings.HasPrefix(name, "BASH") || strings.HasPrefix(value, "() {") || // BASH_ENV, exported functions
		(strings.HasPrefix(name, "LD_") && name != "LD_LIBRARY_PATH") ||
		slices.Contains([]string{
			"ENV", "SHELLOPTS", "PS4", "ZDOTDIR", "FPATH", "GCONV_PATH",
			"SSH_CLIENT", "SSH2_CLIENT", // with these, bash reads ~/.bashrc
		}, name)
}

// standIn has a name of its own, since a shell's cost grows with the number of distinct names.
// It starts in lower case, as no variable that a shell or the loader acts on does.
func standIn(entry string, serial int) string {
	original, _, _ := strings.Cut(entry, "=")
	name := "v" + strconv.FormatInt(int64(serial), 36)
	name += strings.Repeat("_", max(len(original)-len(name), 0)) + "="
	return name + strings.Repeat("x", max(len(entry)-len(name), 0))
}
