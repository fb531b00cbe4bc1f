package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// drainTime is how long to wait for output from processes that outlive the child.
const drainTime = 100 * time.Millisecond

// findGo returns the real go command. It removes the probe from PATH, because a version manager's
// go may search PATH too and would find the probe again.
func findGo() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	var others []string
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		if !isSameFile(filepath.Join(directory, "go"), self) {
			others = append(others, directory)
		}
	}
	os.Setenv("PATH", strings.Join(others, string(filepath.ListSeparator)))
	if named := os.Getenv("ETIO_GO"); named != "" {
		os.Unsetenv("ETIO_GO")
		return filepath.Abs(named)
	}
	return exec.LookPath("go")
}

func isSameFile(one, other string) bool {
	first, firstErr := os.Stat(one)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// forwardToGo runs the real go. "go run" and "go tool" put go's own directory first on PATH, so the
// probe is put back in front for the program that they start, such as gotestsum.
func forwardToGo(goCommand string, args []string) error {
	switch {
	case len(args) > 1 && args[0] == "run" && !strings.HasPrefix(args[1], "-C") &&
		!mayHaveWrapper():
		args = append([]string{"run", "-exec=" + roleCommand(programRole)}, args[1:]...)
	case len(args) > 1 && args[0] == "tool" && filepath.Base(args[1]) == "gotestsum":
		// The first call builds the tool. Only the second prints a path that persists.
		output(goCommand, "tool", "-n", args[1])
		if program, err := output(goCommand, "tool", "-n", args[1]); err == nil {
			return runProgram(append([]string{string(bytes.TrimSpace(program))}, args[2:]...))
		}
	}
	return replaceProcess(goCommand, args)
}

// mayHaveWrapper reports whether "go run" may already use an exec wrapper, which -exec would
// override.
func mayHaveWrapper() bool {
	return os.Getenv("GOOS")+os.Getenv("GOARCH") != "" ||
		strings.Contains(os.Getenv("GOFLAGS"), "-exec")
}

// runProgram runs a program with the probe first on PATH.
func runProgram(argv []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	os.Setenv("PATH", filepath.Dir(self)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return replaceProcess(argv[0], argv[1:])
}

// roleCommand returns the value for a flag such as -exec that makes go run the probe in this role.
func roleCommand(role string) string {
	self, _ := os.Executable()
	if strings.Contains(self, "'") {
		return `"` + self + `" ` + role
	}
	return "'" + self + "' " + role
}

func replaceProcess(program string, args []string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{program}, args...), os.Environ())
}

// output returns a command's standard output. On failure, the error includes its standard error.
func output(program string, args ...string) ([]byte, error) {
	printed, err := exec.Command(program, args...).Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		err = fmt.Errorf("go %s failed: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return printed, err
}

// runAndWait runs the command, forwards signals to it, and returns its exit status.
func runAndWait(command *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	command.Stdin = os.Stdin
	if err := command.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			command.Process.Signal(received)
		}
	}()
	if err := command.Wait(); command.ProcessState == nil {
		return 0, err
	}
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}

// An outputTee is a pipe for a child's output. It forwards the output, and also passes each line to
// a callback.
type outputTee struct {
	input   *os.File
	output  *os.File
	target  io.Writer
	read    func(line string)
	partial []byte
	stopped chan struct{}
}

func newOutputTee(target io.Writer, read func(line string)) (*outputTee, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &outputTee{
		input:   input,
		output:  output,
		target:  target,
		read:    read,
		stopped: make(chan struct{}),
	}
	go func() {
		io.Copy(t, output)
		close(t.stopped)
	}()
	return t, nil
}

func (t *outputTee) Write(data []byte) (int, error) {
	const maxLineBytes = 1 << 16
	t.target.Write(data)
	for _, piece := range bytes.SplitAfter(data, []byte("\n")) {
		if len(t.partial) < maxLineBytes {
			t.partial = append(t.partial, piece...)
		}
		if bytes.HasSuffix(piece, []byte("\n")) {
			t.read(strings.TrimSuffix(string(t.partial), "\n"))
			t.partial = t.partial[:0]
		}
	}
	return len(data), nil
}

// close reads the remaining output after the child has exited.
func (t *outputTee) close() {
	t.input.Close()
	t.output.SetReadDeadline(time.Now())
	<-t.stopped
	t.output.SetReadDeadline(time.Now().Add(drainTime))
	rest, _ := io.ReadAll(t.output)
	t.Write(rest)
	if len(t.partial) > 0 {
		t.read(string(t.partial))
	}
}
