package main

import (
	"encoding/json"
	"regexp"
	"strings"
)

const maxComplaintLines = 20

var notBuiltLine = regexp.MustCompile(`^FAIL\s+(\S+) \[(build|setup) failed\]$`)

// A complaint is what the compiler or vet said of one package.
type complaint struct {
	importPath string
	lines      []string
}

// A buildLog picks from the output of "go test" which packages did not build, and why.
type buildLog struct {
	failed        []string
	complaints    []complaint
	isInComplaint bool
}

func (b *buildLog) read(line string) {
	if strings.HasPrefix(line, "{") {
		// Most lines of -json are about tests, and decoding them all would take long.
		if !strings.Contains(line, `"build-output"`) && !strings.Contains(line, " failed]") {
			b.isInComplaint = false
			return
		}
		var event struct{ Output string }
		if json.Unmarshal([]byte(line), &event) == nil {
			line = strings.TrimSuffix(event.Output, "\n")
		}
	}
	words := strings.Fields(line)
	switch {
	case len(words) == 0:
	case strings.HasPrefix(line, "# ["):
	case words[0] == "#" && len(words) > 1:
		b.complaints = append(b.complaints, complaint{importPath: words[1]})
		b.isInComplaint = true
	case words[0] == "FAIL" || words[0] == "ok" || words[0] == "?":
		b.isInComplaint = false
		if match := notBuiltLine.FindStringSubmatch(line); match != nil {
			b.failed = append(b.failed, match[1])
		}
	case b.isInComplaint:
		last := &b.complaints[len(b.complaints)-1]
		if len(last.lines) < maxComplaintLines {
			last.lines = append(last.lines, line)
		}
	}
}

// complaintsAbout gives the package's own, or else those about others, which it may import.
func complaintsAbout(p goPackage, complaints []complaint) []string {
	var own, others []string
	for _, c := range complaints {
		if strings.TrimSuffix(c.importPath, "_test") == p.ImportPath {
			own = append(own, c.lines...)
		} else if len(others) < maxComplaintLines {
			others = append(others, c.lines...)
		}
	}
	if len(own) > 0 {
		return own
	}
	return others
}
