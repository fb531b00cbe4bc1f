// This program is etio's probe for Go. It is first on PATH under the name "go". It runs "go test"
// with an overlay in which the project's files count their statements and the testing package
// reports each test. All other commands are forwarded to the real go.
//
// The real go calls this program back through -exec and -toolexec. The first argument then names
// the role that it has.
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
		reportUninstrumentedProgram()
	}
	// Do not record a go command that a test of another runtime has started.
	if os.Getenv("ETIO_PROBE") == "" || os.Getenv("ETIO_TEST") != "" {
		return 0, replaceProcess(goCommand, args)
	}
	if test, ok := parseTestCommand(args); ok {
		status, err := runGoTest(goCommand, test)
		if !errors.Is(err, errNotProbed) {
			return status, err
		}
	}
	return 0, forwardToGo(goCommand, args)
}
