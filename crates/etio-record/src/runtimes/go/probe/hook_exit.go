//go:build ignore

package testing

import "internal/runtime/exithook"

func init() {
	exithook.Add(exithook.Hook{F: etioExit, RunOnFailure: true})
}

// etioExit saves the counts of a test that calls os.Exit.
func etioExit() {
	etioFlush()
	if etio.isRunner {
		etioSend("exiting", `"stack":%s`, etioQuote(etioStack(false)))
	}
}
