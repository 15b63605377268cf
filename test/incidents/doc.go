// Package incidents holds podtriage's default run to real faults in real programs, and to
// healthy pods that look like them. It has tests only, which run with PODTRIAGE_TEST_INCIDENTS=1.
package incidents
