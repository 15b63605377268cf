package threads

import (
	"slices"
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

const (
	// pipeLookEvery spaces the lists of a process's files.
	pipeLookEvery = 2 * time.Second
	// filesTried reaches the pipes that an app opens as it starts.
	filesTried = 256
	// standardFiles are input, output and error.
	standardFiles = 3
)

func (s *Sampler) notePipeWrite(t *thread) {
	g := t.group
	g.pipeStill = max(g.pipeStill, s.now.at-t.stillSince)
	if !g.toOutput && s.now.at >= g.pipeDue {
		g.pipeDue = s.now.at + pipeLookEvery
		pipes := t.Process.Pipes(filesTried)
		if fd, writes := s.writesTo(t); writes {
			pipes = slices.DeleteFunc(pipes, func(p procfs.Pipe) bool { return p.FD != fd })
		}
		g.toOutput = onlyOutput(pipes, s.proc.Process(s.app).Pipes(standardFiles))
	}
}

// onlyOutput reports whether a blocked write to one of pipes must be to the app's output. A pipe whose
// both ends a process holds is taken to be one that its runtime wakes itself with.
func onlyOutput(pipes, appsPipes []procfs.Pipe) bool {
	found := false
	for _, pipe := range pipes {
		isOutput := func(p procfs.Pipe) bool { return p.Name == pipe.Name && p.Writes && p.FD < standardFiles }
		isReadEnd := func(p procfs.Pipe) bool { return p.Name == pipe.Name && !p.Writes }
		switch {
		case slices.ContainsFunc(appsPipes, isOutput):
			found = true
		case !slices.ContainsFunc(pipes, isReadEnd):
			return false
		}
	}
	return found
}
