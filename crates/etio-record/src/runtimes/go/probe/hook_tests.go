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
	// A parallel test waits up to this long for the previous one, so that their coverage stays
	// separate.
	etioMaxWait = 10 * time.Millisecond
	// Once the waits add up to this, parallel tests overlap and share their coverage.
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
	// The number of subtests that have not ended, and of those that have not called Parallel.
	openSubtests   int
	serialSubtests int
	isParallel     bool
	runningSince   time.Time
	resumed        time.Time

	// mu guards the fields below. A lock shared by all tests would synchronize them, and so hide
	// their races from the race detector.
	mu       sync.Mutex
	lastLog  string
	failures int
}

// isRunning reports whether the test's own code may be running, as opposed to a subtest's.
func (t *etioTest) isRunning() bool {
	return !t.isPaused && t.serialSubtests == 0 && !(t.hasBodyEnded && t.openSubtests > 0)
}

// etioTestOf returns the unfinished test that c owns, or nil.
func etioTestOf(c *common) *etioTest {
	if c.etio != nil && c.etio.owner == c && !c.etio.hasEnded {
		return c.etio
	}
	return nil
}

// isNested reports whether a test is running a separate set of tests, for example with RunTests.
func (p *etioProcess) isNested(parent *common) bool {
	return parent.etio == nil && len(p.open) > 0 && parent != p.root
}

func etioSelects(parent *common, name string) bool {
	if !etio.isRunner || etio.shouldRun(name) {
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
	test.number = p.begun
	test.goroutine = etioGoroutine()
	test.resumed = time.Now()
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
	test := etioTestOf(c)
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
	test := etioTestOf(c)
	if test == nil {
		return
	}
	etio.mu.Lock()
	defer etio.mu.Unlock()
	arrival := time.Now()
	for etio.shouldWait() {
		etio.mu.Unlock()
		time.Sleep(etioMaxWait / 50)
		etio.mu.Lock()
	}
	if arrival.Before(etio.lastResume) {
		arrival = etio.lastResume
	}
	etio.delay += time.Since(arrival)
	etio.lastResume = time.Now()
	test.resumed = time.Now()
	etio.change(func() { test.isPaused = false })
	etioSend("resumed", `"test":%d`, test.number)
}

// shouldWait reports whether to hold a parallel test back. It never does so under the race
// detector, which needs tests to overlap.
func (p *etioProcess) shouldWait() bool {
	isUseful := len(etioFiles) > 0 && !race.Enabled && p.delay < etioMaxDelay
	return isUseful && time.Since(p.lastResume) < etioMaxWait && len(p.running()) > 0
}

func etioBodyEnded(c *common) {
	test := etioTestOf(c)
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
	if test := etioTestOf(c); test != nil {
		outcome := "passed"
		if c.Failed() {
			outcome = "failed"
		} else if c.Skipped() {
			outcome = "skipped"
		}
		test.end(outcome)
	}
}

// etioLeave is the last call on a test's goroutine. If the test has not ended, it is panicking.
func etioLeave(c *common) {
	if c.etio != nil && c.etio.owner != c {
		etioFlush()
	} else if test := etioTestOf(c); test != nil {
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
	milliseconds := time.Since(t.resumed).Milliseconds()
	etioSend("test_ended", format, t.number, outcome, t.hasSubtests, milliseconds)
}

func etioLog(c *common, text string) {
	if test := c.etio; test != nil {
		test.mu.Lock()
		defer test.mu.Unlock()
		test.lastLog = text
	}
}

// etioFail reports a failure. Its message is the last logged text, since Errorf logs and then
// fails.
func etioFail(c *common) {
	if c.etio == nil {
		return
	}
	// Ignore calls from the testing package itself, which propagates a subtest's failure to its
	// parents and fails a test that panics.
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
	message := t.lastLog
	stack := ""
	t.lastLog = ""
	t.failures++
	if t.failures == 1 {
		stack = etioStack(false)
	}
	if len(message) > etioMaxMessageBytes {
		message = message[:etioMaxMessageBytes]
	}
	if t.failures <= etioMaxFailures {
		format := `"test":%d,"message":%s,"stack":%s`
		etioSend("failed", format, t.number, etioQuote(message), etioQuote(stack))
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
		test.lastLog = "got:\n" + strings.TrimSpace(printed) +
			"\nwant:\n" + strings.TrimSpace(example.Output)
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
