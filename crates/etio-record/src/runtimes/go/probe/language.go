package main

import (
	"bytes"
	"fmt"
	"strings"
)

// From this version of Go, a build constraint can raise the language of a file.
const firstWithFileLanguages = 22

// minorVersion gives 22 for "1.22.3" or "go1.22rc1", and 0 for what it cannot read.
func minorVersion(version string) (minor int) {
	fmt.Sscanf(strings.TrimPrefix(version, "go"), "1.%d", &minor)
	return minor
}

// languageOfTests gives the version that the package's tests need in place of their module's, or 0.
// Under an older go.mod, today's tests might not compile, or share a loop variable between the rows of
// a table and so pass whatever the code does.
func (l *launch) languageOfTests(p goPackage) int {
	wanted := minorVersion(l.Languages[l.idPrefix(p.Dir)])
	if available := minorVersion(l.toolchain.GOVERSION); wanted > available {
		wanted = available
	}
	isPossible := minorVersion(l.toolchain.GOVERSION) >= firstWithFileLanguages && l.test.value("vet") == "off"
	if !isPossible || wanted <= minorVersion(p.Module.GoVersion) {
		return 0
	}
	return wanted
}

// inLanguage gives the text of a file whose own build constraint is known to hold, and the heading that
// takes its place. A file that names a version itself keeps it.
func inLanguage(text []byte, headerBytes, minor int) (heading string, rest []byte) {
	header := text[:headerBytes]
	if minor == 0 || bytes.Contains(header, []byte("go1.")) {
		return "", text
	}
	header = bytes.ReplaceAll(header, []byte("//go:build"), []byte("//        "))
	return fmt.Sprintf("//go:build go1.%d\n\n", minor), append(header, text[headerBytes:]...)
}
