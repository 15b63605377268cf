package remote

import (
	"context"
	"fmt"

	"podtriage/internal/human"
)

// Commands gives what Examine would do, as lines for bash or zsh. It only reads from the cluster.
func (r *Runner) Commands(ctx context.Context, target Target, scope Scope) (lines []string, err error) {
	containers := append([]Target{target}, r.others(target, scope)...)
	if target.Pod != nil {
		if room := r.findRoom(ctx, target, len(containers), false); !room.blind && room.fits < len(containers) {
			lines = []string{fmt.Sprintf("# Pod %s has free memory for %d of %s. The rest could get the app killed; --force prints them.",
				target.Name(), room.fits, human.Plural(len(containers), "debug container"))}
			containers = containers[:room.fits]
		}
	}
	for _, container := range containers {
		steps, err := r.commandsFor(ctx, container)
		if err != nil {
			return nil, err
		}
		lines = append(lines, steps...)
	}
	return lines, nil
}

func (r *Runner) commandsFor(ctx context.Context, target Target) ([]string, error) {
	var lines []string
	j, err := r.prepare(ctx, target, func(_ context.Context, j *job) (identity, bool, error) {
		if r.mayAskForPtrace(ctx, j) {
			lines = []string{"# A real run first looks whether the node has Yama. " +
				"If so it runs as root with --profile=general, for SYS_PTRACE."}
		}
		if _, declared := declaredIdentity(j.Pod, j.spec); declared {
			return identity{}, false, nil
		}
		if j.binaries != nil {
			lines = append(lines, "# The app's UID and GID are not declared. A real run finds them out, and puts them into --custom.")
			return identity{}, false, nil
		}
		lines = append(append(lines, r.scoutJob(j).commands()...),
			"# That report tells the app's UID and GID, which then go into --custom with the least profile that can read it:")
		return identity{}, false, nil
	})
	if err != nil {
		return nil, err
	}
	lines = append(lines, j.hideSecrets()...)
	return append(lines, j.commands()...), nil
}
