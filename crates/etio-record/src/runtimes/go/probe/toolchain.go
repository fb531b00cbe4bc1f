package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// A toolchain holds the output of "go env".
type toolchain struct {
	GOVERSION, GOROOT, GOFLAGS, GOMODCACHE, GOOS, GOHOSTOS string

	command string
}

func queryToolchain(goCommand string, flags []string) (*toolchain, error) {
	args := append(append([]string{"env"}, flags...), "-json")
	args = append(args, "GOVERSION", "GOROOT", "GOFLAGS", "GOMODCACHE", "GOOS", "GOHOSTOS")
	printed, err := output(goCommand, args...)
	if err != nil {
		return nil, err
	}
	t := &toolchain{command: goCommand}
	if err := json.Unmarshal(printed, t); err != nil {
		return nil, err
	}
	if t.GOOS != t.GOHOSTOS {
		return nil, fmt.Errorf("its tests are built for %s", t.GOOS)
	}
	if _, isDownloaded := relativeTo(t.GOMODCACHE, t.GOROOT); isDownloaded {
		return t, t.leaveModuleCache()
	}
	return t, nil
}

// leaveModuleCache switches to a symbolic link to a toolchain that go has downloaded, because an
// overlay may not replace files in the module cache.
func (t *toolchain) leaveModuleCache() error {
	directory, err := os.MkdirTemp(os.Getenv("ETIO_PROBE"), "toolchain")
	if err != nil {
		return err
	}
	link := filepath.Join(directory, "go")
	if err := os.Symlink(t.GOROOT, link); err != nil {
		return err
	}
	t.GOROOT = link
	t.command = filepath.Join(link, "bin", "go")
	return os.Setenv("GOROOT", link)
}

// isChecked reports whether this toolchain built the probe, in which case the hook was already
// checked against it.
func (t *toolchain) isChecked() bool {
	return t.GOVERSION == runtime.Version()
}

// checkHook runs "go build" or "go vet" on the patched testing package.
func (t *toolchain) checkHook(verb, scratch string) error {
	directory, err := os.MkdirTemp(scratch, "check")
	if err != nil {
		return err
	}
	files := newOverlay(directory)
	if err := t.addHook(files); err != nil {
		return err
	}
	path, err := files.save()
	if err != nil {
		return err
	}
	if _, err := output(t.command, verb, "-overlay="+path, "testing"); err != nil {
		return fmt.Errorf("etio does not support the testing package of %s: %w", t.GOVERSION, err)
	}
	return nil
}

func checkInstalledGo(goCommand, verb string) error {
	scratch, err := os.MkdirTemp("", "etio")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	os.Setenv("ETIO_PROBE", scratch)
	t, err := queryToolchain(goCommand, nil)
	if err != nil {
		return err
	}
	return t.checkHook(verb, scratch)
}
