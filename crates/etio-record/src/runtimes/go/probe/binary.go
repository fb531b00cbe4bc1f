package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const (
	maxCrashLines = 400
	maxLastLines  = 40
)

// runTestBinary runs the tests of one package, and reports how their process ended.
func runTestBinary(words []string) (int, error) {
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

	var last lastWords
	printed, err := openTap(os.Stdout, last.read)
	if err != nil {
		return 0, err
	}
	words = append(s.Exec, words...)
	command := exec.Command(words[0], words[1:]...)
	command.Stdout, command.Stderr = printed.input, printed.input
	events.send("launched", fields{"prefix": prefix})
	status, err := runToEnd(command)
	printed.close()
	if err != nil {
		return 0, err
	}
	events.send("exited", fields{
		"is_success": status == 0,
		"status":     command.ProcessState.String(),
		"crash":      strings.Join(last.crash, "\n"),
		"output":     strings.Join(last.lines, "\n"),
	})
	return status, nil
}

// plan is for the hook: the time limit, and then a line for each test to run, to leave out
// or to step.
func (s *session) plan(prefix string) []byte {
	text := fmt.Sprintln(s.TimeoutMilliseconds)
	if chosen := namesIn(prefix, s.Chosen); len(chosen) > 0 && !contains(chosen, exitStep) {
		text += "+" + strings.Join(chosen, "\n+") + "\n"
	}
	if skipped := namesIn(prefix, s.Skipped); len(skipped) > 0 {
		text += "-" + strings.Join(skipped, "\n-") + "\n"
	}
	for _, name := range namesIn(prefix, []string{s.Stepped}) {
		text += fmt.Sprintf("*%d %s\n", s.MaxSteps, name)
	}
	return []byte(text)
}

// lastWords are the end of a process's output, and the start of the runtime's report of a crash.
type lastWords struct {
	lines []string
	crash []string
}

func (w *lastWords) read(line string) {
	// Under -json, this byte marks the lines that the package testing prints.
	line = strings.TrimPrefix(line, "\x16")
	if w.lines = append(w.lines, line); len(w.lines) > maxLastLines {
		w.lines = w.lines[1:]
	}
	if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") ||
		strings.HasPrefix(line, "SIGSEGV: ") || strings.HasPrefix(line, "SIGABRT: ") {
		w.crash = []string{line}
	} else if len(w.crash) > 0 && len(w.crash) < maxCrashLines {
		w.crash = append(w.crash, line)
	}
}
