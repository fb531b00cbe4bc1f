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

// runTool runs a build tool for -toolexec. The cover tool ignores overlays and reads the original
// files, so the probe adds its counters to that tool's output. The user's coverage profile is then
// unaffected.
func runTool(argv []string) (int, error) {
	var s session
	if err := readJSON(os.Getenv(sessionVariable), &s); err != nil {
		return 0, err
	}
	isCover := filepath.Base(argv[0]) == "cover"
	argv = append(s.ToolExec, argv...)
	if !isCover {
		return 0, replaceProcess(argv[0], argv[1:])
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if status, err := runAndWait(command); status != 0 || err != nil {
		return status, err
	}
	outputs, err := coverOutputs(argv)
	for _, path := range outputs {
		if err := s.addCounters(path); err != nil {
			return 0, err
		}
	}
	return 0, err
}

func coverOutputs(argv []string) ([]string, error) {
	for index, arg := range argv[:len(argv)-1] {
		switch arg {
		case "-o":
			return argv[index+1 : index+2], nil
		case "-outfilelist":
			list, err := os.ReadFile(argv[index+1])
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
