package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// These pseudo-tests stand for the phases of a package that can fail outside any test.
const (
	buildStep = "(build)"
	exitStep  = "(exit)"
)

// settings are written by etio for one launch.
type settings struct {
	Root string `json:"root"`
	// Origin is the user's working tree, if the launch is in a checkout.
	Origin string `json:"origin"`
	// Selected are the ids of the tests to run. If it is empty, all tests run.
	Selected []string `json:"selected"`
	// Skipped are the ids of tests that must not run.
	Skipped []string `json:"skipped"`
	// Unfinished are the id prefixes of the packages that a crash interrupted. If there are any,
	// only those packages run.
	Unfinished []string `json:"unfinished"`
	// Languages maps each id prefix to the Go version of its tests in the working tree.
	Languages           map[string]string `json:"languages"`
	CountsLines         bool              `json:"counts_lines"`
	TimeoutMilliseconds int64             `json:"timeout_milliseconds"`
	ShuffleSeed         string            `json:"shuffle_seed"`
	// Stepped is the id of the test whose steps are recorded, if there is one.
	Stepped  string `json:"stepped"`
	MaxSteps int    `json:"max_steps"`
}

// A session is the state that one "go test" passes to the probe's callbacks.
type session struct {
	settings
	// Events is the path of the launch's event file, without the extension.
	Events string
	// Exec and ToolExec are the user's own wrappers.
	Exec     []string
	ToolExec []string
	IsRace   bool
	// Counted maps the absolute path of each instrumented file to its path relative to the root.
	Counted map[string]string
}

const sessionVariable = "ETIO_GO_SESSION"

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// relativeTo returns path relative to directory, and reports whether it is inside that directory.
func relativeTo(directory, path string) (string, bool) {
	if directory == "" {
		return "", false
	}
	directory = resolved(directory)
	relative, err := filepath.Rel(directory, withCaseOf(directory, resolved(path)))
	return relative, err == nil && relative != ".." && !strings.HasPrefix(relative, "../")
}

// withCaseOf respells the start of path if it names directory in a different case. File systems on
// macOS ignore case by default, and go takes the spelling of its paths from $PWD.
func withCaseOf(directory, path string) string {
	if len(path) < len(directory) {
		return path
	}
	start := path[:len(directory)]
	if start != directory && strings.EqualFold(start, directory) && isSameFile(start, directory) {
		return directory + path[len(directory):]
	}
	return path
}

func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// idPrefix returns the text before a test's name in the ids of the package in this directory.
func (s *settings) idPrefix(directory string) string {
	relative, isInside := relativeTo(s.Root, directory)
	switch {
	case !isInside:
		return directory + "::"
	case relative == ".":
		return ""
	default:
		return relative + "::"
	}
}

// namesIn returns the names of the tests whose ids have the prefix.
func namesIn(prefix string, ids []string) (names []string) {
	for _, id := range ids {
		if strings.HasPrefix(id, prefix) && (prefix != "" || isTestName(id)) {
			names = append(names, id[len(prefix):])
		}
	}
	return names
}

func isTestName(name string) bool {
	for _, start := range []string{"Test", "Example", "Fuzz", "("} {
		if strings.HasPrefix(name, start) {
			return true
		}
	}
	return false
}

func contains(names []string, wanted string) bool {
	for _, name := range names {
		if name == wanted {
			return true
		}
	}
	return false
}
