package main

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestAnotherFormOfTheRunnerIsRefused(t *testing.T) {
	installed := toolchain{GOROOT: runtime.GOROOT(), GOVERSION: "go2"}
	path := filepath.Join(installed.GOROOT, "src", "testing", "testing.go")
	files := newOverlay(t.TempDir())
	text, err := files.read(path)
	if err == nil {
		err = files.write(path, []byte(strings.ReplaceAll(string(text), "\tfn(t)\n", "\tcall(fn, t)\n")))
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := installed.addHook(files); err == nil || err.Error() != "the hook does not fit tRunner of go2" {
		t.Errorf("got %v", err)
	}
}
