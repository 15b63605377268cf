// Package panics keeps a bug in one sensor from ending the whole run. A panic can be recovered only in its own
// goroutine, so a sensor starts each of its goroutines with Go.
package panics

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"

	"podtriage/internal/safetext"
)

// maxTextBytes holds any of the runtime's own messages.
const maxTextBytes = 200

type handlerKey struct{}

// WithHandler gives a context under which a panic calls handle, with a text that is safe to store.
// Several goroutines may call handle at once.
func WithHandler(ctx context.Context, handle func(failure string)) context.Context {
	return context.WithValue(ctx, handlerKey{}, handle)
}

// Go is group.Go, except that a panic in f goes to the handler of ctx.
func Go(ctx context.Context, group *sync.WaitGroup, f func()) {
	group.Go(func() {
		defer Recover(ctx)
		f()
	})
}

// Recover is to be deferred by a function that a library calls from a goroutine of its own.
// Where ctx has no handler, the panic goes on.
func Recover(ctx context.Context) {
	handle, ok := ctx.Value(handlerKey{}).(func(string))
	if !ok {
		return
	}
	value := recover()
	if value == nil {
		return
	}
	text := safetext.Escape(safetext.MaskText(fmt.Sprint(value)))
	handle(fmt.Sprintf("%s (at %s)", safetext.Clip(text, maxTextBytes), origin()))
}

// origin is the innermost line of the panicking goroutine outside the runtime, for a bug report.
func origin() string {
	const ownFrames = 3 // Callers, origin and Recover
	var callers [16]uintptr
	count := runtime.Callers(ownFrames, callers[:])
	frames := runtime.CallersFrames(callers[:count])
	for {
		frame, more := frames.Next()
		inRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")
		if !inRuntime || !more {
			return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line)
		}
	}
}
