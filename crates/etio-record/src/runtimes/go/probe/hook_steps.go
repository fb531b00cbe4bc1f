//go:build ignore

package testing

import (
	"runtime"
	"strconv"
	"strings"
	"sync"
	_ "unsafe" // for the link names
)

// The kinds of steps, as steps.rs numbers them.
const (
	etioCallStep  = 0
	etioLineStep  = 1
	etioLeaveStep = 7
)

// Identifying a goroutine by its stack costs as much time as this many steps.
const etioCostOfStack = 5

// An etioLocation is a function of the project.
type etioLocation struct {
	path, name string
	line       uint32
}

// etioStepper records what the goroutine of one test does.
var etioStepper struct {
	// mu guards the other fields.
	mu   sync.Mutex
	test *etioTest
	// goroutines is the number of goroutines when the test began. All others were blocked then, so
	// while the number is unchanged, each step is assumed to be the test's own.
	goroutines int
	stepsLeft  int
	steps      []byte
	locations  []string
	numbers    map[etioLocation]uint32
}

func etioBeginSteps(test *etioTest, stepsLeft int) {
	s := &etioStepper
	s.mu.Lock()
	defer s.mu.Unlock()
	s.test = test
	s.goroutines = runtime.NumGoroutine()
	s.stepsLeft = stepsLeft
	s.steps = nil
	s.locations = nil
	s.numbers = map[etioLocation]uint32{}
}

// etioEndSteps reports the recorded steps, if they belong to this test.
func etioEndSteps(test *etioTest) {
	s := &etioStepper
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.test != test {
		return
	}
	s.test = nil
	etio.events.WriteString(`{"stepped":{"names":[],"values":[],"is_whole":` +
		strconv.FormatBool(s.stepsLeft > 0) +
		`,"functions":[` + strings.Join(s.locations, ",") +
		`],"steps":[` + strings.TrimSuffix(string(s.steps), ",") + "]}}\n")
}

// etioAddStep records a step. For a call, number is ignored and derived from location.
func etioAddStep(kind byte, number uint32, location etioLocation) {
	s := &etioStepper
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.test == nil || s.stepsLeft <= 0 {
		return
	}
	if runtime.NumGoroutine() != s.goroutines {
		s.stepsLeft -= etioCostOfStack
		if etioGoroutine() != s.test.goroutine {
			return
		}
	}
	if kind == etioCallStep {
		if _, isKnown := s.numbers[location]; !isKnown {
			s.numbers[location] = uint32(len(s.locations))
			line := strconv.Itoa(int(location.line))
			entry := etioQuote(location.path) + "," + etioQuote(location.name) + "," + line
			s.locations = append(s.locations, "["+entry+"]")
		}
		number = s.numbers[location]
	}
	s.stepsLeft--
	s.steps = append(s.steps, '[', '0'+kind, ',')
	s.steps = append(strconv.AppendUint(s.steps, uint64(number), 10), ",0],"...)
}

//go:linkname etioStepIn
func etioStepIn(path, name string, line uint32) {
	etioAddStep(etioCallStep, 0, etioLocation{path, name, line})
}

//go:linkname etioStepTo
func etioStepTo(line uint32) {
	etioAddStep(etioLineStep, line, etioLocation{})
}

//go:linkname etioStepOut
func etioStepOut() {
	etioAddStep(etioLeaveStep, 0, etioLocation{})
}
