//go:build ignore

package testing

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

type etioProcess struct {
	events *os.File
	// isRunner is false in a copy of the test binary that a test has started.
	isRunner bool
	timeout  time.Duration
	// chosen are the tests to run, and ancestors those that lead to them. With none, all run.
	chosen    map[string]bool
	ancestors map[string]bool
	skipped   map[string]bool
	// stepped is the test whose steps are recorded, up to maxSteps.
	stepped  string
	maxSteps int

	// mu guards the rest, the counters' reported values, and the state of each test.
	mu sync.Mutex
	// open are the tests that have begun and not ended, and root is the parent of the outermost.
	open    []*etioTest
	root    *common
	begun   int
	example *etioTest
	timer   *time.Timer
	// lastTurn is when a parallel test last went on, and delay how long such tests were held back.
	lastTurn time.Time
	delay    time.Duration
	// hadChild is set once a process that a test started has ended.
	hadChild bool
}

var etio = etioAttach(os.Getenv("ETIO_GO_EVENTS"))

func init() {
	if etio.isRunner {
		etioSend("attached", `"pid":%d`, os.Getpid())
	}
}

// etioAttach makes the first process that takes the plan the runner.
func etioAttach(stem string) *etioProcess {
	p := &etioProcess{chosen: map[string]bool{}, ancestors: map[string]bool{}, skipped: map[string]bool{}}
	if stem == "" {
		return p
	}
	p.events, _ = os.OpenFile(stem+".jsonl", os.O_WRONLY|os.O_APPEND, 0)
	plan, err := os.ReadFile(stem + ".plan")
	if err != nil || os.Remove(stem+".plan") != nil {
		return p
	}
	p.isRunner = true
	lines := strings.Split(strings.TrimSuffix(string(plan), "\n"), "\n")
	milliseconds, _ := strconv.ParseInt(lines[0], 10, 64)
	p.timeout = time.Duration(milliseconds) * time.Millisecond
	for _, line := range lines[1:] {
		name := line[1:]
		if line[0] == '-' {
			p.skipped[name] = true
			continue
		}
		if line[0] == '*' {
			room, test, _ := strings.Cut(name, " ")
			p.maxSteps, _ = strconv.Atoi(room)
			p.stepped = test
			continue
		}
		p.chosen[name] = true
		for name = etioParentName(name); name != ""; name = etioParentName(name) {
			p.ancestors[name] = true
		}
	}
	return p
}

func etioParentName(name string) string {
	if end := strings.LastIndexByte(name, '/'); end >= 0 {
		return name[:end]
	}
	return ""
}

func (p *etioProcess) wants(name string) bool {
	if p.skipped[name] {
		return false
	}
	isWanted := len(p.chosen) == 0 || p.ancestors[name]
	for ; name != "" && !isWanted; name = etioParentName(name) {
		isWanted = p.chosen[name]
	}
	return isWanted
}

// etioSend reports an event of events.rs. One write keeps it apart from those of other processes.
func etioSend(kind, format string, values ...any) {
	if etio.events != nil {
		etio.events.WriteString(`{"go":{"` + kind + `":{` + fmt.Sprintf(format, values...) + "}}}\n")
	}
}

func etioQuote(text string) string {
	var quoted strings.Builder
	quoted.WriteByte('"')
	for _, letter := range text {
		if letter < ' ' || letter == '"' || letter == '\\' {
			fmt.Fprintf(&quoted, `\u%04x`, letter)
		} else {
			quoted.WriteRune(letter)
		}
	}
	quoted.WriteByte('"')
	return quoted.String()
}

func etioStack(all bool) string {
	size := 1 << 15
	if all {
		size = 1 << 24
	}
	buffer := make([]byte, size)
	return string(buffer[:runtime.Stack(buffer, all)])
}

func etioGoroutine() string {
	var buffer [40]byte
	return strings.Fields(string(buffer[:runtime.Stack(buffer[:], false)]))[1]
}

// etioLoaded is called when all packages have been initialised.
func etioLoaded() {
	etio.mu.Lock()
	defer etio.mu.Unlock()
	if etio.begun > 0 {
		return
	}
	if counts := etioTakeCounts(); etio.isRunner {
		etioSend("loaded", `"files":[%s]`, counts)
	}
}

// etioStart is called when TestMain lets the tests run.
func etioStart() {
	if etio.isRunner {
		etioFlush()
		etioSend("started", "")
	}
}

func etioFlush() {
	etio.mu.Lock()
	defer etio.mu.Unlock()
	etio.flush()
}

// flush credits what has run to the tests that are running.
func (p *etioProcess) flush() {
	p.noteChildren()
	counts := etioTakeCounts()
	if counts == "" {
		return
	}
	if !p.isRunner {
		etioSend("helped", `"files":[%s]`, counts)
		return
	}
	var numbers []string
	for _, test := range p.running() {
		numbers = append(numbers, strconv.Itoa(test.number))
	}
	etioSend("ran", `"tests":[%s],"files":[%s]`, strings.Join(numbers, ","), counts)
}

// noteChildren tells etio if a test has run another program, which may be the project's own, built
// without counters.
func (p *etioProcess) noteChildren() {
	var usage syscall.Rusage
	if p.hadChild || p.events == nil || syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) != nil {
		return
	}
	if p.hadChild = usage.Maxrss > 0; p.hadChild {
		p.events.WriteString(`{"lines_unknown":{}}` + "\n")
	}
}

func (p *etioProcess) running() (tests []*etioTest) {
	for _, test := range p.open {
		if test.isRunning() {
			tests = append(tests, test)
		}
	}
	return tests
}

// change makes a change to which tests are running. The caller holds the lock.
func (p *etioProcess) change(action func()) {
	p.flush()
	action()
	now := time.Now()
	var earliest time.Time
	for _, test := range p.open {
		if !test.isRunning() {
			test.runningSince = time.Time{}
			continue
		}
		if test.runningSince.IsZero() {
			test.runningSince = now
		}
		if earliest.IsZero() || test.runningSince.Before(earliest) {
			earliest = test.runningSince
		}
	}
	// A timer needs no goroutine, which a test that looks for leaks would find.
	if p.timer != nil {
		p.timer.Stop()
	}
	if !earliest.IsZero() {
		p.timer = time.AfterFunc(p.timeout-now.Sub(earliest), p.endOverdueTest)
	}
}

func (p *etioProcess) endOverdueTest() {
	p.mu.Lock()
	for _, test := range p.running() {
		if time.Since(test.runningSince) < p.timeout {
			continue
		}
		p.flush()
		etioEndSteps(test)
		_, stack, _ := strings.Cut(etioStack(true), "\n\ngoroutine "+test.goroutine+" ")
		stack, _, _ = strings.Cut(stack, "\n\n")
		etioSend("timed_out", `"test":%d,"stack":%s`, test.number, etioQuote(stack))
		p.mu.Unlock()
		fmt.Fprintf(os.Stderr, "etio: %s is still running after %v\n", test.name, p.timeout)
		os.Exit(2)
	}
	p.mu.Unlock()
}
