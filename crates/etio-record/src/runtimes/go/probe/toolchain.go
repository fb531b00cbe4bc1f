package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// A toolchain is an answer of "go env".
type toolchain struct {
	GOVERSION, GOROOT, GOFLAGS, GOMODCACHE, GOOS, GOHOSTOS string

	command string
}

func askToolchain(goCommand string, flags []string) (*toolchain, error) {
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
	if _, isDownloaded := below(t.GOMODCACHE, t.GOROOT); isDownloaded {
		return t, t.leaveModuleCache()
	}
	return t, nil
}

// leaveModuleCache reaches a toolchain that go has downloaded by a link, since an overlay may name no
// file in the module cache.
func (t *toolchain) leaveModuleCache() error {
	directory, err := os.MkdirTemp(os.Getenv("ETIO_PROBE"), "toolchain")
	if err != nil {
		return err
	}
	link := filepath.Join(directory, "go")
	if err := os.Symlink(t.GOROOT, link); err != nil {
		return err
	}
	t.GOROOT, t.command = link, filepath.Join(link, "bin", "go")
	return os.Setenv("GOROOT", link)
}

// isChecked tells whether this toolchain built the probe. The hook was checked against it then.
func (t *toolchain) isChecked() bool {
	return t.GOVERSION == runtime.Version()
}

// checkHook has "go build" or "go vet" look at the package testing with the hook in it.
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
		return fmt.Errorf("the hook does not fit %s: %w", t.GOVERSION, err)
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
	t, err := askToolchain(goCommand, nil)
	if err != nil {
		return err
	}
	return t.checkHook(verb, scratch)
}
