package golang

import "podtriage/probes/internal/stacks/reader"

const (
	// pollFrameWords covers the runtime's frames on a stack that waits in the poller.
	pollFrameWords = 32
	maxDescriptor  = 1 << 30
)

// socketFinder finds the file descriptor that a goroutine waits on. The runtime's frames point to
// its runtime.pollDesc, which holds the descriptor, and points back to the goroutine that waits.
type socketFinder struct {
	memory reader.Memory
	// lastFound is the word of the stack that led there before. It is the same for all goroutines.
	lastFound uint64
}

// find gives 0 if it finds none.
func (f *socketFinder) find(g goroutine, stack stackCopy) int {
	const descriptorWord, readerWord, writerWord = 1, 4, 5
	var poll [(writerWord + 1) * wordBytes]byte
	for try := range uint64(pollFrameWords) {
		index := (f.lastFound + try) % pollFrameWords
		pointer, _ := stack.wordAt(stack.start + index*wordBytes)
		if g.stackLow <= pointer && pointer < g.stackHigh {
			continue
		}
		if _, err := f.memory.ReadAt(poll[:], int64(pointer)); err != nil {
			continue
		}
		descriptor := word(poll[:], descriptorWord)
		if descriptor < maxDescriptor && (word(poll[:], readerWord) == g.address || word(poll[:], writerWord) == g.address) {
			f.lastFound = index
			return int(descriptor)
		}
	}
	return 0
}
