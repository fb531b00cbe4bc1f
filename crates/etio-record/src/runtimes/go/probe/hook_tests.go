//go:build ignore

package testing

import (
	"internal/race"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	// A parallel test waits this long for the one before it, so that their counts stay apart.
	etioMaxTurn = 10 * time.Millisecond
	// After this much waiting, parallel tests run at once and get each other's counts.
	etioMaxDelay = 2 * time.Second

	etioMaxFailures     = 20
	etioMaxMessageBytes = 1 << 14
)

type etioTest struct {
	number    int
	name      string
	goroutine string
	// owner is nil for an example. The T of synctest.Test shares the etioTest of its parent.
	owner  *common
	parent *etioTest

	isPaused     bool
	hasBodyEnded bool
	hasEnded     bool
	hasSubtests  bool
	// Of its subtests that have not ended: all, and those that have not called Parallel.
	openSubtests   int
	serialSubtests int
	isParallel     bool
	runningSince   time.Time
	resumed        time.Time

	// mu guards the rest. One lock for all tests would hide races between them from the detector.
	mu       sync.Mutex
	lastLog  string
	failures int
}

// isRunning tells whether its own code may be running, and not that of a subtest.
func (t *etioTest) isRunning() bool {
	return !t.isPaused && t.serialSubtests == 0 && !(t.hasBodyEnded && t.openSubtests > 0)
}

func etioOwn(c *common) *etioTest {
	if c.etio != nil && c.etio.owner == c && !c.etio.hasEnded {
		return c.etio
	}
	return nil
}

// isNested tells whether a test is running tests of its own making, as with RunTests.
func (p *etioProcess) isNested(parent *common) bool {
	return parent.etio == nil && len(p.open) > 0 && parent != p.root
}

func etioSelects(parent *common, name string) bool {
	if !etio.isRunner || etio.wants(name) {
		return true
	}
	etio.mu.Lock()
	defer etio.mu.Unlock()
	if parent != nil && etio.isNested(parent) {
		return true
	}
	for _, test := range etio.open {
		test.hasSubtests = test.hasSubtests || strings.HasPrefix(name, test.name+"/")
	}
	return false
}

func etioBegin(c *common) {
	if !etio.isRunner || c.parent == nil {
		return
	}
	if c.parent.etio != nil && c.name == c.parent.name {
		c.etio = c.parent.etio
		return
	}
	etio.mu.Lock()
	defer etio.mu.Unlock()
	if etio.isNested(c.parent) {
		return
	}
	if c.parent.etio == nil {
		etio.root = c.parent
	}
	c.etio = &etioTest{name: c.name, owner: c, parent: c.parent.etio}
	etio.begin(c.etio)
}

func (p *etioProcess) begin(test *etioTest) {
	test.number, test.goroutine, test.resumed = p.begun, etioGoroutine(), time.Now()
	p.begun++
	var parent any = "null"
	p.change(func() {
		p.open = append(p.open, test)
		if test.parent != nil {
			parent = test.parent.number
			test.parent.hasSubtests = true
			test.parent.openSubtests++
			test.parent.serialSubtests++
		}
	})
	format := `"name":%s,"parent":%v,"goroutine":%s`
	etioSend("test_began", format, etioQuote(test.name), parent, test.goroutine)
	if test.name == p.stepped {
		etioBeginSteps(test, p.maxSteps)
	}
}

func etioPause(c *common) {
	test := etioOwn(c)
	if test == nil || test.isParallel {
		return
	}
	etio.mu.Lock()
	defer etio.mu.Unlock()
	etio.change(func() {
		test.isPaused, test.isParallel = true, true
		if test.parent != nil {
			test.parent.serialSubtests--
		}
	})
	etioSend("paused", `"test":%d`, test.number)
}

func etioResume(c *common) {
	test := etioOwn(c)
	if test == nil {
		return
	}
	etio.mu.Lock()
	defer etio.mu.Unlock()
	arrival := time.Now()
	for etio.shouldWait() {
		etio.mu.Unlock()
		time.Sleep(etioMaxTurn / 50)
		etio.mu.Lock()
	}
	if arrival.Before(etio.lastTurn) {
		arrival = etio.lastTurn
	}
	etio.delay += time.Since(arrival)
	etio.lastTurn, test.resumed = time.Now(), time.Now()
	etio.change(func() { test.isPaused = false })
	etioSend("resumed", `"test":%d`, test.number)
}

// shouldWait is false under the race detector, which needs tests to overlap.
func (p *etioProcess) shouldWait() bool {
	isWorthIt := len(etioFiles) > 0 && !race.Enabled && p.delay < etioMaxDelay
	return isWorthIt && time.Since(p.lastTurn) < etioMaxTurn && len(p.running()) > 0
}

func etioBodyEnded(c *common) {
	test := etioOwn(c)
	if test == nil {
		return
	}
	etio.mu.Lock()
	defer etio.mu.Unlock()
	if test.openSubtests > 0 {
		etio.change(func() { test.hasBodyEnded = true })
	}
}

func etioEnd(c *common) {
	if test := etioOwn(c); test != nil {
		outcome := "passed"
		if c.Failed() {
			outcome = "failed"
		} else if c.Skipped() {
			outcome = "skipped"
		}
		test.end(outcome)
	}
}

// etioLeave is the last that a test's goroutine does. One that has not ended is in a panic.
func etioLeave(c *common) {
	if c.etio != nil && c.etio.owner != c {
		etioFlush()
	} else if test := etioOwn(c); test != nil {
		test.abort()
	}
}

func (t *etioTest) abort() {
	etioSend("aborted", `"test":%d,"stack":%s`, t.number, etioQuote(etioStack(false)))
	t.end("failed")
}

func (t *etioTest) end(outcome string) {
	etioEndSteps(t)
	etio.mu.Lock()
	defer etio.mu.Unlock()
	etio.change(func() {
		t.hasEnded = true
		for index, test := range etio.open {
			if test == t {
				etio.open = append(etio.open[:index], etio.open[index+1:]...)
				break
			}
		}
		if t.parent != nil {
			t.parent.openSubtests--
			if !t.isParallel {
				t.parent.serialSubtests--
			}
		}
	})
	format := `"test":%d,"outcome":%q,"has_subtests":%t,"milliseconds":%d`
	etioSend("test_ended", format, t.number, outcome, t.hasSubtests, time.Since(t.resumed).Milliseconds())
}

func etioLog(c *common, text string) {
	if test := c.etio; test != nil {
		test.mu.Lock()
		defer test.mu.Unlock()
		test.lastLog = text
	}
}

// etioFail reports a failure with the text that was logged last, as by Errorf.
func etioFail(c *common) {
	if c.etio == nil {
		return
	}
	// A subtest's failure is passed up to its parents, and the runner fails a test that panics.
	var caller [1]uintptr
	runtime.Callers(3, caller[:])
	frame, _ := runtime.CallersFrames(caller[:]).Next()
	for _, name := range []string{"testing.(*common).Fail", "testing.tRunner", "testing.fRunner"} {
		if frame.Function == name || strings.HasPrefix(frame.Function, name+".") {
			return
		}
	}
	c.etio.fail()
}

func (t *etioTest) fail() {
	t.mu.Lock()
	defer t.mu.Unlock()
	message, stack := t.lastLog, ""
	t.lastLog = ""
	t.failures++
	if t.failures == 1 {
		stack = etioStack(false)
	}
	if len(message) > etioMaxMessageBytes {
		message = message[:etioMaxMessageBytes]
	}
	if t.failures <= etioMaxFailures {
		etioSend("failed", `"test":%d,"message":%s,"stack":%s`, t.number, etioQuote(message), etioQuote(stack))
	}
}

func etioBeginExample(name string) *etioTest {
	etio.mu.Lock()
	defer etio.mu.Unlock()
	if !etio.isRunner || len(etio.open) > 0 {
		return nil
	}
	etio.example = &etioTest{name: name}
	etio.begin(etio.example)
	return etio.example
}

func etioExamplePrinted(example *InternalExample, printed string, hasReturned bool) {
	if test := etio.example; test != nil && test.name == example.Name {
		test.hasBodyEnded = hasReturned
		test.lastLog = "got:\n" + strings.TrimSpace(printed) + "\nwant:\n" + strings.TrimSpace(example.Output)
	}
}

func etioEndExample(test *etioTest, hasPassed *bool) {
	switch {
	case test == nil:
	case *hasPassed:
		test.end("passed")
	case test.hasBodyEnded:
		test.fail()
		test.end("failed")
	default:
		test.abort()
	}
}
