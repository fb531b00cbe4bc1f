package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

const (
	maxCrashLines = 400
	maxLastLines  = 40
)

// crashStart matches the first line of a crash report. A bad access in C code may raise SIGBUS on
// macOS, and a trap instruction raises SIGTRAP on Arm.
var crashStart = regexp.MustCompile(`^(panic|fatal error|SIGSEGV|SIGABRT|SIGBUS|SIGTRAP): `)

// runTestBinary runs the tests of one package, and reports how their process ended.
func runTestBinary(argv []string) (int, error) {
	var s session
	if err := readJSON(os.Getenv(sessionVariable), &s); err != nil {
		return 0, err
	}
	directory, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	events, err := createEventFile(s.Events + "+")
	if err != nil {
		return 0, err
	}
	prefix := s.idPrefix(directory)
	if err := os.WriteFile(events.stem()+".plan", s.plan(prefix), 0o600); err != nil {
		return 0, err
	}
	os.Unsetenv(sessionVariable)
	os.Setenv("ETIO_GO_EVENTS", events.stem())

	var tail outputTail
	tee, err := newOutputTee(os.Stdout, tail.read)
	if err != nil {
		return 0, err
	}
	argv = append(s.Exec, argv...)
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdout, command.Stderr = tee.input, tee.input
	events.send("launched", fields{"prefix": prefix})
	status, err := runAndWait(command)
	tee.close()
	if err != nil {
		return 0, err
	}
	events.send("exited", fields{
		"is_success": status == 0,
		"status":     command.ProcessState.String(),
		"crash":      strings.Join(tail.crash, "\n"),
		"output":     strings.Join(tail.lines, "\n"),
	})
	return status, nil
}

// plan returns the instructions for the hook in the test binary. The first line is the time limit.
// Each further line names a test to run (+), to skip (-), or whose steps to record (*).
func (s *session) plan(prefix string) []byte {
	text := fmt.Sprintln(s.TimeoutMilliseconds)
	if selected := namesIn(prefix, s.Selected); len(selected) > 0 && !contains(selected, exitStep) {
		text += "+" + strings.Join(selected, "\n+") + "\n"
	}
	if skipped := namesIn(prefix, s.Skipped); len(skipped) > 0 {
		text += "-" + strings.Join(skipped, "\n-") + "\n"
	}
	for _, name := range namesIn(prefix, []string{s.Stepped}) {
		text += fmt.Sprintf("*%d %s\n", s.MaxSteps, name)
	}
	return []byte(text)
}

// An outputTail keeps the last lines of a process's output, and the first lines of a crash report.
type outputTail struct {
	lines []string
	crash []string
}

func (t *outputTail) read(line string) {
	// With -json, the testing package marks its own lines with this byte.
	line = strings.TrimPrefix(line, "\x16")
	t.lines = append(t.lines, line)
	if len(t.lines) > maxLastLines {
		t.lines = t.lines[1:]
	}
	if crashStart.MatchString(line) {
		t.crash = []string{line}
	} else if len(t.crash) > 0 && len(t.crash) < maxCrashLines {
		t.crash = append(t.crash, line)
	}
}
