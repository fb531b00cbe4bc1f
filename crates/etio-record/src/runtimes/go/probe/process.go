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

// drainTime is how long a process that was left behind may keep the output open.
const drainTime = 100 * time.Millisecond

// findGo gives the real go command. It takes the probe off PATH, since a version manager's go
// may search there too.
func findGo() (string, error) {
	own, err := os.Executable()
	if err != nil {
		return "", err
	}
	var others []string
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		if !isSameFile(filepath.Join(directory, "go"), own) {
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

// passOn runs the real go. "go run" and "go tool" put its directory first on PATH, so a program that
// they start, such as gotestsum, needs help to find the probe.
func passOn(goCommand string, args []string) error {
	switch {
	case len(args) > 1 && args[0] == "run" && !strings.HasPrefix(args[1], "-C") && !mayHaveWrapper():
		args = append([]string{"run", "-exec=" + callback(programRole)}, args[1:]...)
	case len(args) > 1 && args[0] == "tool" && filepath.Base(args[1]) == "gotestsum":
		// The first call builds the tool, and only the second names a file that stays.
		output(goCommand, "tool", "-n", args[1])
		if program, err := output(goCommand, "tool", "-n", args[1]); err == nil {
			return runProgram(append([]string{string(bytes.TrimSpace(program))}, args[2:]...))
		}
	}
	return replaceProcess(goCommand, args)
}

// mayHaveWrapper tells whether "go run" may start its program through another, which -exec would replace.
func mayHaveWrapper() bool {
	return os.Getenv("GOOS")+os.Getenv("GOARCH") != "" || strings.Contains(os.Getenv("GOFLAGS"), "-exec")
}

// runProgram runs a program with the probe first on PATH.
func runProgram(words []string) error {
	own, err := os.Executable()
	if err != nil {
		return err
	}
	os.Setenv("PATH", filepath.Dir(own)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return replaceProcess(words[0], words[1:])
}

// callback is the value for a flag such as -exec that has go run the probe in this role.
func callback(role string) string {
	own, _ := os.Executable()
	if strings.Contains(own, "'") {
		return `"` + own + `" ` + role
	}
	return "'" + own + "' " + role
}

func replaceProcess(program string, args []string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{program}, args...), os.Environ())
}

// output is what a command prints. Its error quotes what the command complained of.
func output(program string, args ...string) ([]byte, error) {
	printed, err := exec.Command(program, args...).Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		err = fmt.Errorf("go %s failed: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return printed, err
}

// runToEnd passes signals on to the command, and gives its exit status.
func runToEnd(command *exec.Cmd) (int, error) {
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

// A tap is a pipe for a child's output, which passes it on and shows each line to a reader.
type tap struct {
	input   *os.File
	output  *os.File
	target  io.Writer
	read    func(line string)
	partial []byte
	stopped chan struct{}
}

func openTap(target io.Writer, read func(line string)) (*tap, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &tap{input: input, output: output, target: target, read: read, stopped: make(chan struct{})}
	go func() {
		io.Copy(t, output)
		close(t.stopped)
	}()
	return t, nil
}

func (t *tap) Write(data []byte) (int, error) {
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

// close takes what is left once the child has ended.
func (t *tap) close() {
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
