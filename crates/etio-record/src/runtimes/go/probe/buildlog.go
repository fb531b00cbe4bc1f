package main

import (
	"encoding/json"
	"regexp"
	"strings"
)

const maxDiagnosticLines = 20

var notBuiltLine = regexp.MustCompile(`^FAIL\s+(\S+) \[(build|setup) failed\]$`)

// A diagnostic holds the errors that the compiler or vet printed for one package.
type diagnostic struct {
	importPath string
	lines      []string
}

// A buildLog extracts from the output of "go test" which packages failed to build, and why.
type buildLog struct {
	failed         []string
	diagnostics    []diagnostic
	isInDiagnostic bool
}

func (b *buildLog) read(line string) {
	if strings.HasPrefix(line, "{") {
		// Most lines of -json output are about tests. Skip them, since decoding is slow.
		if !strings.Contains(line, `"build-output"`) && !strings.Contains(line, " failed]") {
			b.isInDiagnostic = false
			return
		}
		var event struct{ Output string }
		if json.Unmarshal([]byte(line), &event) == nil {
			line = strings.TrimSuffix(event.Output, "\n")
		}
	}
	tokens := strings.Fields(line)
	switch {
	case len(tokens) == 0:
	case strings.HasPrefix(line, "# ["):
	case tokens[0] == "#" && len(tokens) > 1:
		b.diagnostics = append(b.diagnostics, diagnostic{importPath: tokens[1]})
		b.isInDiagnostic = true
	case tokens[0] == "FAIL" || tokens[0] == "ok" || tokens[0] == "?":
		b.isInDiagnostic = false
		if match := notBuiltLine.FindStringSubmatch(line); match != nil {
			b.failed = append(b.failed, match[1])
		}
	case b.isInDiagnostic:
		last := &b.diagnostics[len(b.diagnostics)-1]
		if len(last.lines) < maxDiagnosticLines {
			last.lines = append(last.lines, line)
		}
	}
}

// diagnosticsFor returns the package's own errors. If it has none, it returns those of other
// packages, one of which it may import.
func diagnosticsFor(p goPackage, diagnostics []diagnostic) []string {
	var own, others []string
	for _, d := range diagnostics {
		if strings.TrimSuffix(d.importPath, "_test") == p.ImportPath {
			own = append(own, d.lines...)
		} else if len(others) < maxDiagnosticLines {
			others = append(others, d.lines...)
		}
	}
	if len(own) > 0 {
		return own
	}
	return others
}
