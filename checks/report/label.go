package report

import "slices"

// The labels of a Fix, which every view takes from here.
const (
	remedy   = "Fix"
	nextStep = "Next"
)

// FixLabel is "Fix" for a remedy, and "Next" for a step that only looks further or rests on a guess.
func (d Diagnosis) FixLabel() string {
	// These lie in the app's code or in a peer, where only a dump, a profile or another run can see.
	outOfSight := []Cause{CauseUnexplained, CauseSlowDependency, CauseLock, CauseOneThread, CauseSleep}
	if slices.Contains(outOfSight, d.Cause) || d.Confidence == Possible {
		return nextStep
	}
	return remedy
}

// FixLabel is "Next" for what could not be examined, and otherwise as for a diagnosis of its cause.
func (r Result) FixLabel() string {
	if r.Status == Unknown {
		return nextStep
	}
	return Diagnosis{Cause: r.Cause, Confidence: r.Confidence}.FixLabel()
}
