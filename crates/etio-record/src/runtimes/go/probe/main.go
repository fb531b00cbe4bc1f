// The probe stands in for the go command on PATH. It gives "go test" an overlay in which the
// project's files count their statements and the package testing reports each test. Every other
// use of go is passed on.
//
// The go command calls the probe back in further roles, which the first argument names.
package main

import (
	"errors"
	"fmt"
	"os"
)

const (
	binaryRole  = "etio-binary"
	toolRole    = "etio-tool"
	programRole = "etio-program"
	checkRole   = "etio-check"
)

func main() {
	status, err := dispatch(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "etio:", err)
		status = 1
	}
	os.Exit(status)
}

func dispatch(args []string) (int, error) {
	if len(args) > 1 {
		switch args[0] {
		case binaryRole:
			return runTestBinary(args[1:])
		case toolRole:
			return runTool(args[1:])
		case programRole:
			return 0, runProgram(args[1:])
		}
	}
	goCommand, err := findGo()
	if err != nil {
		return 0, err
	}
	if len(args) == 2 && args[0] == checkRole {
		return 0, checkInstalledGo(goCommand, args[1])
	}
	if len(args) > 0 && contains([]string{"build", "install", "run"}, args[0]) {
		noteProgramWithoutCounters()
	}
	// A test of another runtime may use go for its own ends.
	if os.Getenv("ETIO_PROBE") == "" || os.Getenv("ETIO_TEST") != "" {
		return 0, replaceProcess(goCommand, args)
	}
	if test, ok := parseTestCommand(args); ok {
		status, err := runGoTest(goCommand, test)
		if !errors.Is(err, errNotProbed) {
			return status, err
		}
	}
	return 0, passOn(goCommand, args)
}
