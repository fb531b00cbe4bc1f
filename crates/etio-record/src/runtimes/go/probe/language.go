package main

import (
	"bytes"
	"fmt"
	"strings"
)

// From this minor version of Go, a build constraint can raise a file's language version.
const firstWithFileLanguages = 22

// minorVersion returns 22 for "1.22.3" or "go1.22rc1", and 0 if it cannot parse the version.
func minorVersion(version string) (minor int) {
	fmt.Sscanf(strings.TrimPrefix(version, "go"), "1.%d", &minor)
	return minor
}

// languageOfTests returns the language version that backported tests need, or 0 if their module's
// version will do. Under an older go.mod they might not compile, or might share a loop variable
// between the rows of a table and so pass regardless of the code.
func (l *launch) languageOfTests(p goPackage) int {
	wanted := minorVersion(l.Languages[l.idPrefix(p.Dir)])
	if available := minorVersion(l.toolchain.GOVERSION); wanted > available {
		wanted = available
	}
	isPossible := minorVersion(l.toolchain.GOVERSION) >= firstWithFileLanguages &&
		l.test.value("vet") == "off"
	if !isPossible || wanted <= minorVersion(p.Module.GoVersion) {
		return 0
	}
	return wanted
}

// withLanguageVersion returns a build constraint that sets a file's language version, and the text
// without its own constraint, which is known to be satisfied. A file that already names a version
// is unchanged.
func withLanguageVersion(text []byte, headerBytes, minor int) (heading string, rest []byte) {
	header := text[:headerBytes]
	if minor == 0 || bytes.Contains(header, []byte("go1.")) {
		return "", text
	}
	header = bytes.ReplaceAll(header, []byte("//go:build"), []byte("//        "))
	return fmt.Sprintf("//go:build go1.%d\n\n", minor), append(header, text[headerBytes:]...)
}
