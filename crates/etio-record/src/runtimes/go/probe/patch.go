package main

import (
	"embed"
	"fmt"
	"go/ast"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed hook_*.go
var hookFiles embed.FS

// A hookCall goes into a function of the package testing. In it, $0, $1 and so on stand for the
// function's receiver, parameters and results, in their order.
type hookCall struct {
	file     string
	function string
	atStart  string
	// beforeTest goes before the statement that calls the test, which is the parameter $1.
	beforeTest string
}

const beginTest = "etioBegin(&$0.common); defer etioBodyEnded(&$0.common);"

var hookCalls = []hookCall{
	{"testing.go", "tRunner", "defer etioLeave(&$0.common);", beginTest},
	{"testing.go", "T.report", "etioEnd(&$0.common);", ""},
	{"testing.go", "T.Parallel", "etioPause(&$0.common); defer etioResume(&$0.common);", ""},
	{"testing.go", "common.log", "etioLog($0, $1);", ""},
	{"testing.go", "common.Fail", "etioFail($0);", ""},
	{"testing.go", "MainStart", "etioLoaded();", ""},
	{"testing.go", "M.Run", "etioStart();", ""},
	{"testing.go", "M.after", "etioFlush();", ""},
	{"fuzz.go", "fRunner", "defer etioLeave(&$0.common);", beginTest},
	{"fuzz.go", "F.report", "etioEnd(&$0.common);", ""},
	{"match.go", "matcher.fullName", "defer func() { $4 = $4 && etioSelects($1, $3) }();", ""},
	{"run_example.go", "runExample", "defer etioEndExample(etioBeginExample($0.Name), &$1);", ""},
	{"example.go", "InternalExample.processRunResult", "etioExamplePrinted($0, $1, $3);", ""},
}

// addHook lays the hook over the package testing. It is an error if a place for it is missing.
func (t *toolchain) addHook(files *overlay) error {
	directory := filepath.Join(t.GOROOT, "src", "testing")
	patched := map[string]*source{}
	for _, call := range hookCalls {
		if patched[call.file] == nil {
			text, err := files.read(filepath.Join(directory, call.file))
			if err == nil {
				patched[call.file], err = parseSource(text)
			}
			if err != nil {
				return fmt.Errorf("the hook does not fit %s: %w", t.GOVERSION, err)
			}
		}
		if !patched[call.file].addCall(call) {
			return fmt.Errorf("the hook does not fit %s of %s", call.function, t.GOVERSION)
		}
	}
	patched["testing.go"].addField("common", "etio *etioTest")

	// The hook joins a file that is there, since vet may look for a new one on the disk.
	names := []string{"hook_counters.go", "hook_process.go", "hook_steps.go", "hook_tests.go"}
	if _, err := os.Stat(filepath.Join(t.GOROOT, "src", "internal", "runtime", "exithook")); err == nil {
		names = append(names, "hook_exit.go")
	}
	for _, name := range names {
		text, _ := hookFiles.ReadFile(name)
		hook, err := parseSource(text)
		if err != nil {
			return err
		}
		patched["testing.go"].absorb(hook)
	}
	for name, file := range patched {
		if err := files.write(filepath.Join(directory, name), file.edited()); err != nil {
			return err
		}
	}
	return nil
}

// absorb adds the declarations of a file that has one list of imports, and those that are missing.
func (s *source) absorb(other *source) {
	for _, wanted := range other.tree.Imports {
		isThere := false
		for _, own := range s.tree.Imports {
			isThere = isThere || own.Name == nil && own.Path.Value == wanted.Path.Value
		}
		if !isThere {
			s.insert(s.tree.Name.End(), "; import "+other.textOf(wanted))
			s.tree.Imports = append(s.tree.Imports, wanted)
		}
	}
	declarations := other.text[other.lines.Offset(other.tree.Decls[0].End()):]
	s.insertions = append(s.insertions, insertion{len(s.text), string(declarations)})
}

func (s *source) textOf(node ast.Node) string {
	return string(s.text[s.lines.Offset(node.Pos()):s.lines.Offset(node.End())])
}

// addCall tells whether the file has the places for it.
func (s *source) addCall(call hookCall) bool {
	for _, f := range s.functions {
		declaration, ok := f.node.(*ast.FuncDecl)
		if !ok || f.name != call.function {
			continue
		}
		names := placeholders(declaration)
		s.insert(f.body.Lbrace+1, names.Replace(call.atStart))
		if call.beforeTest == "" {
			return true
		}
		for _, statement := range f.body.List {
			if s.textOf(statement) == names.Replace("$1($0)") {
				s.insert(statement.Pos(), names.Replace(call.beforeTest))
				return true
			}
		}
	}
	return false
}

func placeholders(declaration *ast.FuncDecl) *strings.Replacer {
	var pairs []string
	for _, list := range []*ast.FieldList{declaration.Recv, declaration.Type.Params, declaration.Type.Results} {
		if list == nil {
			continue
		}
		for _, field := range list.List {
			for _, name := range field.Names {
				pairs = append(pairs, "$"+strconv.Itoa(len(pairs)/2), name.Name)
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

func (s *source) addField(typeName, field string) {
	ast.Inspect(s.tree, func(node ast.Node) bool {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == typeName {
			if structure, ok := spec.Type.(*ast.StructType); ok {
				s.insert(structure.Fields.Closing, field)
			}
		}
		return true
	})
}
