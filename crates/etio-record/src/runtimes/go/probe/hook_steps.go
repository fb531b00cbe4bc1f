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

// To tell a goroutine by its stack takes as long as this many steps.
const etioCostOfStack = 5

// An etioPlace is a function of the project.
type etioPlace struct {
	path, name string
	line       uint32
}

// etioStepper records what the goroutine of one test does.
var etioStepper struct {
	// mu guards the rest.
	mu   sync.Mutex
	test *etioTest
	// goroutines is how many there were as the test began. All but the test's own were waiting then.
	goroutines int
	room       int
	steps      []byte
	places     []string
	numbers    map[etioPlace]uint32
}

func etioBeginSteps(test *etioTest, room int) {
	s := &etioStepper
	s.mu.Lock()
	defer s.mu.Unlock()
	s.test, s.goroutines, s.room = test, runtime.NumGoroutine(), room
	s.steps, s.places, s.numbers = nil, nil, map[etioPlace]uint32{}
}

// etioEndSteps reports them, if they are this test's.
func etioEndSteps(test *etioTest) {
	s := &etioStepper
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.test != test {
		return
	}
	s.test = nil
	etio.events.WriteString(`{"stepped":{"names":[],"values":[],"is_whole":` + strconv.FormatBool(s.room > 0) +
		`,"functions":[` + strings.Join(s.places, ",") +
		`],"steps":[` + strings.TrimSuffix(string(s.steps), ",") + "]}}\n")
}

// etioAddStep takes the number of a call from its place.
func etioAddStep(kind byte, number uint32, place etioPlace) {
	s := &etioStepper
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.test == nil || s.room <= 0 {
		return
	}
	if runtime.NumGoroutine() != s.goroutines {
		s.room -= etioCostOfStack
		if etioGoroutine() != s.test.goroutine {
			return
		}
	}
	if kind == etioCallStep {
		if _, isKnown := s.numbers[place]; !isKnown {
			s.numbers[place] = uint32(len(s.places))
			line := strconv.Itoa(int(place.line))
			s.places = append(s.places, "["+etioQuote(place.path)+","+etioQuote(place.name)+","+line+"]")
		}
		number = s.numbers[place]
	}
	s.room--
	s.steps = append(s.steps, '[', '0'+kind, ',')
	s.steps = append(strconv.AppendUint(s.steps, uint64(number), 10), ",0],"...)
}

//go:linkname etioStepIn
func etioStepIn(path, name string, line uint32) {
	etioAddStep(etioCallStep, 0, etioPlace{path, name, line})
}

//go:linkname etioStepTo
func etioStepTo(line uint32) {
	etioAddStep(etioLineStep, line, etioPlace{})
}

//go:linkname etioStepOut
func etioStepOut() {
	etioAddStep(etioLeaveStep, 0, etioPlace{})
}
