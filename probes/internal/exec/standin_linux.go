package exec

import (
	"slices"
	"strconv"
	"strings"

	"podtriage/internal/servicelinks"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/record"
)

// forChild gives the environment to time: whole, and as enableServiceLinks: false would leave it. Only Service links
// and our own harmless variables are passed as they are. The rest could make the child run code, and become dummies of
// the same size.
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

// isStartupHook reports whether a variable can make a shell or the dynamic loader run code.
func isStartupHook(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return strings.HasPrefix(name, "BASH") || strings.HasPrefix(value, "() {") || // BASH_ENV, exported functions
		(strings.HasPrefix(name, "LD_") && name != "LD_LIBRARY_PATH") ||
		slices.Contains([]string{
			"ENV", "SHELLOPTS", "PS4", "ZDOTDIR", "FPATH", "GCONV_PATH",
			"SSH_CLIENT", "SSH2_CLIENT", // with these, bash reads ~/.bashrc
		}, name)
}

// standIn makes a dummy variable of the same size. Its name is unique, since a shell's cost grows with the number of
// distinct names, and in lower case, so that no shell or loader acts on it.
func standIn(entry string, serial int) string {
	original, _, _ := strings.Cut(entry, "=")
	name := "v" + strconv.FormatInt(int64(serial), 36)
	name += strings.Repeat("_", max(len(original)-len(name), 0)) + "="
	return name + strings.Repeat("x", max(len(entry)-len(name), 0))
}
