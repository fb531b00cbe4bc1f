package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// These names stand for steps of a package that can fail outside any test.
const (
	buildStep = "(build)"
	exitStep  = "(exit)"
)

// settings are what etio asks of one launch.
type settings struct {
	Root string `json:"root"`
	// Origin is the user's own tree, if the launch is in a checkout.
	Origin string `json:"origin"`
	// Chosen are the ids of the tests to run. With none, all run.
	Chosen []string `json:"chosen"`
	// Skipped are the ids of tests that must not run.
	Skipped []string `json:"skipped"`
	// Unfinished are the prefixes of the packages that a crash cut short. With any, only those run.
	Unfinished []string `json:"unfinished"`
	// Languages has for each prefix the version of Go that today's tests are written in.
	Languages           map[string]string `json:"languages"`
	CountsLines         bool              `json:"counts_lines"`
	TimeoutMilliseconds int64             `json:"timeout_milliseconds"`
	ShuffleSeed         string            `json:"shuffle_seed"`
	// Stepped is the id of the test whose steps are recorded, if there is one.
	Stepped  string `json:"stepped"`
	MaxSteps int    `json:"max_steps"`
}

// A session is what one "go test" hands to the probe in its other roles.
type session struct {
	settings
	// Events is the path of its own file of events, without the extension.
	Events string
	// Exec and ToolExec are the user's own wrappers.
	Exec     []string
	ToolExec []string
	IsRace   bool
	// Counted has the path from the root for each file that counts its statements.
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

// below gives the path from a directory, if it leads to something within that.
func below(directory, path string) (string, bool) {
	if directory == "" {
		return "", false
	}
	relative, err := filepath.Rel(resolved(directory), resolved(path))
	return relative, err == nil && relative != ".." && !strings.HasPrefix(relative, "../")
}

func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// idPrefix is what stands before a test's name in the ids of the package in this directory.
func (s *settings) idPrefix(directory string) string {
	relative, isInside := below(s.Root, directory)
	switch {
	case !isInside:
		return directory + "::"
	case relative == ".":
		return ""
	default:
		return relative + "::"
	}
}

// namesIn gives the names of those tests whose ids have the prefix.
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
