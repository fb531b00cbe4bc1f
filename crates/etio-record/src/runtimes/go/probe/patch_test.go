package main

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestAChangedTestingPackageIsRejected(t *testing.T) {
	installed := toolchain{GOROOT: runtime.GOROOT(), GOVERSION: "go2"}
	path := filepath.Join(installed.GOROOT, "src", "testing", "testing.go")
	files := newOverlay(t.TempDir())
	text, err := files.read(path)
	if err == nil {
		changed := strings.ReplaceAll(string(text), "\tfn(t)\n", "\tcall(fn, t)\n")
		err = files.write(path, []byte(changed))
	}
	if err != nil {
		t.Fatal(err)
	}
	const want = "etio does not support the testing package of go2: tRunner has changed"
	if err := installed.addHook(files); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
