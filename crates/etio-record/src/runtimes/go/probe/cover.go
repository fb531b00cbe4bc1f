package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var coveredFileStart = regexp.MustCompile(`^//line (.*?):1(:1)?\n`)

// runTool runs a tool of the build. The tool cover reads the originals, whatever the overlay says. So
// its output gets the counters, and the user's profile stays as it would be without them.
func runTool(words []string) (int, error) {
	var s session
	if err := readJSON(os.Getenv(sessionVariable), &s); err != nil {
		return 0, err
	}
	isCover := filepath.Base(words[0]) == "cover"
	words = append(s.ToolExec, words...)
	if !isCover {
		return 0, replaceProcess(words[0], words[1:])
	}
	command := exec.Command(words[0], words[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if status, err := runToEnd(command); status != 0 || err != nil {
		return status, err
	}
	outputs, err := coverOutputs(words)
	for _, path := range outputs {
		if err := s.addCounters(path); err != nil {
			return 0, err
		}
	}
	return 0, err
}

func coverOutputs(words []string) ([]string, error) {
	for index, word := range words[:len(words)-1] {
		switch word {
		case "-o":
			return words[index+1 : index+2], nil
		case "-outfilelist":
			list, err := os.ReadFile(words[index+1])
			return strings.Split(strings.TrimSpace(string(list)), "\n"), err
		}
	}
	return nil, nil
}

func (s *session) addCounters(covered string) error {
	text, err := os.ReadFile(covered)
	start := coveredFileStart.FindSubmatch(text)
	if start == nil || bytes.Contains(text, []byte("testing.etioRegister")) {
		return err
	}
	path, isCounted := s.Counted[string(start[1])]
	parsed, err := parseSource(text[len(start[0]):])
	if !isCounted || err != nil {
		return nil
	}
	counted := string(start[0]) + string(parsed.withCounters(path, s.IsRace, s.Stepped != ""))
	return os.WriteFile(covered, []byte(counted), 0o600)
}
