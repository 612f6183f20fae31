package abi

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// explainPanic says what panicked, and where. It must run while the panic's stack still stands.
func explainPanic(value any) string {
	var module string
	if build, ok := debug.ReadBuildInfo(); ok {
		module = build.Main.Path
	}
	return fmt.Sprintf("panicked at %s: %v", panicSite(module), value)
}

// panicSite prefers the innermost line of the author's module to one in a library that it misused.
// Under -trimpath, the names of that module's files begin with its path.
func panicSite(module string) string {
	callers := make([]uintptr, 256)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	panicking, innermost := false, ""
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !panicking || strings.HasPrefix(frame.Function, "runtime.") {
			panicking = panicking || frame.Function == "runtime.gopanic"
			continue
		}
		site, own := strings.CutPrefix(fmt.Sprintf("%s:%d", frame.File, frame.Line), module+"/")
		if own {
			return site
		}
		if innermost == "" {
			innermost = site
		}
	}
	return innermost
}
