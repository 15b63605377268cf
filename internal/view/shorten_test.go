package view

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAProofKeepsItsFirstQuotation(t *testing.T) {
	proof := []string{"One.", "Two.", "The body:", "  | down", "  | again", "Confirm:", "$ look", "Last."}
	for ok := true; ok; {
		proof, ok = withoutLastSentence(proof)
	}
	if diff := cmp.Diff([]string{"One.", "Two.", "The body:", "  | down", "  | again"}, proof); diff != "" {
		t.Error(diff)
	}
}
