package view

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/layout"
)

const (
	// shortFix is the length up to which a fix is quicker to read again than to look up.
	shortFix = 80
	// A budget shrinks to roomyBars before the proof is cut, and to fewestBars after.
	roomyBars, fewestBars = 3, 2
)

// DropRepeats takes out of results what a diagnosis has said already, and refers back to a long fix:
// one cause often has several findings. Folded cards are read one at a time, so they keep their proof.
func (o *Outline) DropRepeats() {
	shownLines := map[string]bool{}
	fixOwners := map[string]string{}
	for _, section := range o.Sections {
		for i := range section.Cards {
			card := &section.Cards[i]
			parts := card.Parts
			card.Parts = nil
			for _, part := range parts {
				switch {
				case part.Role == Fix:
					part.Lines = fixOnce(part, fixOwners)
				case section.Folded:
				case card.Diagnosis != nil:
					for _, line := range part.Lines {
						shownLines[line] = true
					}
				case part.Role == Proof:
					part.Lines = slices.DeleteFunc(slices.Clone(part.Lines), func(line string) bool { return shownLines[line] })
				case part.Role == Suspect && shownLines[part.Lines[len(part.Lines)-1]]:
					part.Lines = []string{part.Topic + ", as above."}
				}
				card.Add(part)
			}
		}
	}
}

func fixOnce(fix Part, owners map[string]string) []string {
	text := fix.Text()
	if owner, repeated := owners[text]; repeated && len(text) > shortFix {
		return []string{"As for " + owner + " above."}
	}
	owners[text] = fix.Topic
	return fix.Lines
}

// Shorten gives up the least useful piece of a brief outline of one fault, and reports whether it found one.
// The headline, the largest share, the code, the effects and the fix always stay.
func (o *Outline) Shorten() bool {
	answer := &o.Sections[0]
	fault := &answer.Cards[0]
	return dropOtherBars(answer) || dropCommandsOfUnknowns(answer) || mergeUnknownCards(answer) ||
		mergeBars(fault, roomyBars) || shortenProof(fault) || mergeBars(fault, fewestBars)
}

// dropOtherBars leaves only the sentence of a budget that is not the fault's.
func dropOtherBars(answer *Section) (dropped bool) {
	for i := range answer.Cards[1:] {
		card := &answer.Cards[i+1]
		before := len(card.Parts)
		card.Parts = slices.DeleteFunc(card.Parts, func(p Part) bool { return p.Role == Time })
		dropped = dropped || len(card.Parts) < before
	}
	return dropped
}

func mergeBars(card *Card, most int) (merged bool) {
	for i, part := range card.Parts {
		card.Parts[i].Bars = FewerBars(part.Bars, most)
		merged = merged || len(part.Bars) > most
	}
	return merged
}

func isUnknownResult(card Card) bool { return card.Result != nil && card.Status == report.Unknown }

func dropCommandsOfUnknowns(answer *Section) (dropped bool) {
	for _, card := range answer.Cards {
		for i, part := range card.Parts {
			if isUnknownResult(card) && part.Role == Fix && layout.FirstCommand(part.Text()) != "" {
				card.Parts[i].Lines = []string{"--verbose gives the command that can check it."}
				dropped = true
			}
		}
	}
	return dropped
}

// mergeUnknownCards leaves only the names of the checks that could not look.
func mergeUnknownCards(answer *Section) bool {
	var ids []string
	for _, card := range answer.Cards {
		if isUnknownResult(card) && !slices.Contains(ids, card.ID) {
			ids = append(ids, card.ID)
		}
	}
	if len(ids) == 0 {
		return false
	}
	first := slices.IndexFunc(answer.Cards, isUnknownResult)
	answer.Cards[first] = Card{Status: report.Unknown, Headline: "Not examined in full: " + human.List(ids) + "."}
	answer.Cards = slices.DeleteFunc(answer.Cards, isUnknownResult)
	return true
}

func shortenProof(card *Card) (shortened bool) {
	if i := slices.IndexFunc(card.Parts, func(p Part) bool { return p.Role == Proof }); i >= 0 {
		card.Parts[i].Lines, shortened = withoutLastSentence(card.Parts[i].Lines)
	}
	return shortened
}

// withoutLastSentence also drops what that sentence quotes. The first two sentences stay,
// and so does the first quotation, which is a failure's own words or the command that confirms it.
func withoutLastSentence(proof []string) (shorter []string, ok bool) {
	const fewest = 2
	last := len(proof) - 1
	for last > 0 && isQuoted(proof[last]) {
		last--
	}
	if last < fewest || last < slices.IndexFunc(proof, isQuoted) {
		return proof, false
	}
	return proof[:last], true
}
