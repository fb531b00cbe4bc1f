package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

const unusualSyntax = "\uFEFF" + `package p // import "p"
var table = map[int]func(){1: func() {}}
func external()
func jumps(c chan int) (n int) {
	goto first
first: second: n++
outer:
	for { select { case <-c: continue outer; default: break outer } }
	switch n { case 0: fallthrough; case 1: ; default: }
	if n > 1 { goto second } else if func() bool { return n > 0 }() { return 1 } else
	if n == 0 { return 2 } else { { panic(n) } }
}
func empty() { goto end; end: }
func (s *set[T]) has(any) bool { for {} }
type set[T any] struct{} // no line break follows`

type unsafeImporter struct{}

func (unsafeImporter) Import(string) (*types.Package, error) { return types.Unsafe, nil }

func TestCountersKeepAFileValidAndItsLinesInPlace(t *testing.T) {
	for _, isRace := range []bool{false, true} {
		original, err := parseSource([]byte(unusualSyntax))
		if err != nil {
			t.Fatal(err)
		}
		counted := string(original.withCounters("p.go", isRace, isRace))
		files := token.NewFileSet()
		tree, err := parser.ParseFile(files, "p.go", counted, 0)
		if err == nil {
			config := types.Config{Importer: unsafeImporter{}}
			_, err = config.Check("p", files, []*ast.File{tree}, nil)
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, counted)
		}
		last := strings.Count(unusualSyntax, "\n")
		if !strings.HasPrefix(strings.Split(counted, "\n")[last], "type set") {
			t.Errorf("lines have moved in\n%s", counted)
		}
		var names []string
		for _, f := range original.functions {
			names = append(names, f.name)
		}
		if got := strings.Join(names, " "); got != "table.func1 jumps empty set.has" {
			t.Errorf("got the functions %s", got)
		}
	}
}

func TestShadowedCounterTypesAreDetected(t *testing.T) {
	for text, want := range map[string]bool{
		"func uint32() {}":       true,
		"var a, string = 1, 2":   true,
		"func (r R) uint32() {}": false,
	} {
		parsed, _ := parseSource([]byte("package p\n" + text))
		if parsed.shadowsCounterTypes() != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
