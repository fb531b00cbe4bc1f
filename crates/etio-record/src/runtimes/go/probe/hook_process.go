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
	// selected are the tests to run, and ancestors are their parent tests. If none is selected, all
	// run.
	selected  map[string]bool
	ancestors map[string]bool
	skipped   map[string]bool
	// stepped is the test whose steps are recorded, up to maxSteps.
	stepped  string
	maxSteps int

	// mu guards the fields below, the counters' reported values, and the state of each test.
	mu sync.Mutex
	// open are the tests that have begun and not ended. root is the parent of the top-level tests.
	open    []*etioTest
	root    *common
	begun   int
	example *etioTest
	timer   *time.Timer
	// lastResume is when a parallel test last resumed. delay is the total time for which the hook
	// has held parallel tests back.
	lastResume time.Time
	delay      time.Duration
	// hadChild is set once a process that a test started has ended.
	hadChild bool
}

var etio = etioAttach(os.Getenv("ETIO_GO_EVENTS"))

func init() {
	if etio.isRunner {
		etioSend("attached", `"pid":%d`, os.Getpid())
	}
}

// etioAttach reads the plan and deletes it. Only the process that does so reports tests, so that
// copies of the binary which a test starts do not.
func etioAttach(stem string) *etioProcess {
	p := &etioProcess{
		selected:  map[string]bool{},
		ancestors: map[string]bool{},
		skipped:   map[string]bool{},
	}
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
			limit, test, _ := strings.Cut(name, " ")
			p.maxSteps, _ = strconv.Atoi(limit)
			p.stepped = test
			continue
		}
		p.selected[name] = true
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

func (p *etioProcess) shouldRun(name string) bool {
	if p.skipped[name] {
		return false
	}
	isWanted := len(p.selected) == 0 || p.ancestors[name]
	for ; name != "" && !isWanted; name = etioParentName(name) {
		isWanted = p.selected[name]
	}
	return isWanted
}

// etioSend reports an event of events.rs, in a single write so that it cannot interleave with
// events of other processes.
func etioSend(kind, format string, values ...any) {
	if etio.events != nil {
		content := fmt.Sprintf(format, values...)
		etio.events.WriteString(`{"go":{"` + kind + `":{` + content + "}}}\n")
	}
}

func etioQuote(text string) string {
	var quoted strings.Builder
	quoted.WriteByte('"')
	for _, char := range text {
		if char < ' ' || char == '"' || char == '\\' {
			fmt.Fprintf(&quoted, `\u%04x`, char)
		} else {
			quoted.WriteRune(char)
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

// flush attributes the coverage since the last flush to the running tests.
func (p *etioProcess) flush() {
	p.reportChildren()
	counts := etioTakeCounts()
	if counts == "" {
		return
	}
	if !p.isRunner {
		etioSend("child_coverage", `"files":[%s]`, counts)
		return
	}
	var numbers []string
	for _, test := range p.running() {
		numbers = append(numbers, strconv.Itoa(test.number))
	}
	etioSend("ran", `"tests":[%s],"files":[%s]`, strings.Join(numbers, ","), counts)
}

// reportChildren tells etio that coverage is incomplete if a test has run another program. That
// program may be part of the project, and built without counters.
func (p *etioProcess) reportChildren() {
	var usage syscall.Rusage
	if p.hadChild || p.events == nil || syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) != nil {
		return
	}
	p.hadChild = usage.Maxrss > 0
	if p.hadChild {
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

// change flushes the coverage, runs an action that changes which tests are running, and resets the
// timeout. The caller must hold the lock.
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
	// Use a timer, because a test that checks for leaks would find a goroutine.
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
