package main

import (
	"errors"

	"github.com/spf13/pflag"

	"podtriage/cmd/internal/remote"
)

// reach is the flags that say how far a run may go.
type reach struct{ follow, noLogs, force bool }

func (r *reach) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&r.follow, "follow", false, "also examine the pods that the time goes to: at most 10, up to three steps away")
	flags.BoolVar(&r.force, "force", false, "enter a pod that has too little free memory, which may get the app killed")
	flags.BoolVar(&r.noLogs, "no-logs", false, "do not read the app's log")
}

func (c *call) checkFollow() error {
	if c.follow && (c.isFleet() || c.namesNodes()) {
		return errors.New("--follow starts from one pod, not from a fleet or a node")
	}
	return nil
}

// scope has the other containers only watched: connects, lookups and exec timing hold for the whole pod.
func (c *call) scope() remote.Scope {
	scope := remote.Scope{NoLogs: c.noLogs, Follow: c.follow}
	watchesApp := c.Command.Name == "" || c.Command.Name == "app"
	if !watchesApp || c.container != "" || c.Options.PID != 0 {
		return scope
	}
	scope.OtherArgs = []string{"app"}
	if c.Options.Duration > 0 {
		scope.OtherArgs = append(scope.OtherArgs, "--duration="+c.Options.Duration.String())
	}
	if c.Options.Slow > 0 {
		scope.OtherArgs = append(scope.OtherArgs, "--slow="+c.Options.Slow.String())
	}
	return scope
}
