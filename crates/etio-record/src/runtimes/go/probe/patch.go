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

// A hookCall is code to insert into a function of the testing package. In that code, $0, $1 and so
// on stand for the function's receiver, parameters and results, in that order.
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

// addHook adds a patched testing package to the overlay. It fails if this version of Go lacks one
// of the functions to patch.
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
				return fmt.Errorf("etio does not support the testing package of %s: %w",
					t.GOVERSION, err)
			}
		}
		if !patched[call.file].addCall(call) {
			return fmt.Errorf("etio does not support the testing package of %s: %s has changed",
				t.GOVERSION, call.function)
		}
	}
	patched["testing.go"].addField("common", "etio *etioTest")

	// Merge the hook into an existing file, because vet may look for a new file on disk.
	names := []string{"hook_counters.go", "hook_process.go", "hook_steps.go", "hook_tests.go"}
	exitHooks := filepath.Join(t.GOROOT, "src", "internal", "runtime", "exithook")
	if _, err := os.Stat(exitHooks); err == nil {
		names = append(names, "hook_exit.go")
	}
	for _, name := range names {
		text, _ := hookFiles.ReadFile(name)
		hook, err := parseSource(text)
		if err != nil {
			return err
		}
		patched["testing.go"].merge(hook)
	}
	for name, file := range patched {
		if err := files.write(filepath.Join(directory, name), file.edited()); err != nil {
			return err
		}
	}
	return nil
}

// merge appends the declarations of another file, and adds the imports that are missing. The other
// file must have exactly one import declaration.
func (s *source) merge(other *source) {
	for _, wanted := range other.tree.Imports {
		isImported := false
		for _, existing := range s.tree.Imports {
			isImported = isImported ||
				existing.Name == nil && existing.Path.Value == wanted.Path.Value
		}
		if !isImported {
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

// addCall inserts the call, and reports whether the file has the expected function and statement.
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
	lists := []*ast.FieldList{declaration.Recv, declaration.Type.Params, declaration.Type.Results}
	for _, list := range lists {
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
