package run

import (
	"net/netip"
	"sync"
)

// Ledger counts what a whole run has sent to each address with a safety cap, however often a sensor restarts. The zero
// value is ready.
type Ledger struct {
	mu    sync.Mutex
	taken map[netip.AddrPort]int
}

// Take grants as many of the wanted attempts as the limit still allows, and always at least one.
func (l *Ledger) Take(to netip.AddrPort, wanted, limit int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken == nil {
		l.taken = map[netip.AddrPort]int{}
	}
	granted := max(min(wanted, limit-l.taken[to]), 1)
	l.taken[to] += granted
	return granted
}
