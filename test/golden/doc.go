// Package golden replays reports that release 0.1.0 saved in the cluster lab and the demo, and
// holds the verdicts and every output format to the files in testdata/want. After an intended
// change, rewrite those files and read their diff:
//
//	go test ./test/golden -update
//
// The saved reports, in testdata/reports and testdata/fleets, are recordings. Add more, and edit none.
package golden
