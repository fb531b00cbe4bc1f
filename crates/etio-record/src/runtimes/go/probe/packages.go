package main

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
)

const packageFields = "ImportPath,Dir,Name,ForTest,Module,Standard,DepOnly,GoFiles,CgoFiles," +
	"TestGoFiles,XTestGoFiles,EmbedFiles,TestEmbedFiles,XTestEmbedFiles"

// A goPackage is an entry in the output of "go list".
type goPackage struct {
	ImportPath, Dir, Name, ForTest               string
	Module                                       struct{ GoVersion string }
	Standard, DepOnly                            bool
	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
	EmbedFiles, TestEmbedFiles, XTestEmbedFiles  []string
}

// list runs "go list" on the command's packages, with the flags that affect which files they have.
func (l *launch) list(flags ...string) ([]goPackage, error) {
	args := append([]string{"list"}, l.test.flags("asan mod modfile msan overlay race tags")...)
	args = append(args, "-e", "-buildvcs=false", "-json="+packageFields)
	args = append(append(args, flags...), l.test.packages...)
	printed, err := output(l.toolchain.command, args...)
	if err != nil {
		return nil, err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(printed)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if !p.Standard {
			packages = append(packages, p)
		}
	}
	return packages, nil
}

// sourceNames returns the files that are compiled, without the generated main file of a test
// binary.
func (p *goPackage) sourceNames() (names []string) {
	lists := [][]string{p.GoFiles, p.CgoFiles}
	if !p.DepOnly {
		lists = append(lists, p.TestGoFiles, p.XTestGoFiles)
	}
	for _, list := range lists {
		for _, name := range list {
			if !filepath.IsAbs(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// trimmedDirectory is the directory's name in the stacks of a build with -trimpath.
func (p *goPackage) trimmedDirectory() string {
	if p.ForTest != "" && strings.HasSuffix(p.Name, "_test") {
		return p.ForTest
	}
	importPath, _, _ := strings.Cut(p.ImportPath, " ")
	return importPath
}

// embeddedFiles returns the files that are embedded as data. They must not be instrumented, even if
// they are also compiled.
func embeddedFiles(packages []goPackage) map[string]bool {
	embedded := map[string]bool{}
	for _, p := range packages {
		for _, list := range [][]string{p.EmbedFiles, p.TestEmbedFiles, p.XTestEmbedFiles} {
			for _, name := range list {
				embedded[filepath.Join(p.Dir, name)] = true
			}
		}
	}
	return embedded
}
