package report

// Check describes a check. It is all that other code knows of one, and it feeds explain and the reference page.
type Check struct {
	ID       string
	Title    string // a few words
	Subject  string // what a result's subject is
	Doc      string // the fault and how it is measured, in paragraphs
	Verdicts string // the thresholds: when each status is given
	Figures  []FigureDoc
}

// FigureDoc says what one of a check's figures means.
type FigureDoc struct {
	Name    string
	Meaning string
}
