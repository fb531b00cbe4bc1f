package main

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"sort"
	"strconv"
)

// A source is a parsed file, with the text that is to be inserted into it.
type source struct {
	text       []byte
	tree       *ast.File
	lines      *token.File
	functions  []function
	insertions []insertion
}

// A function is a top-level function of a file. Closures count as part of the function around them.
type function struct {
	name string
	node ast.Node
	body *ast.BlockStmt
}

type insertion struct {
	offset int
	text   string
}

func parseSource(text []byte) (*source, error) {
	// A byte order mark is only valid at the very start, where the copy will have a line directive.
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	s := &source{text: text, tree: tree, lines: files.File(tree.Package)}
	for _, declaration := range tree.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			if declaration.Body != nil {
				declared := function{nameOf(declaration), declaration, declaration.Body}
				s.functions = append(s.functions, declared)
			}
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				if variable, ok := spec.(*ast.ValueSpec); ok && declaration.Tok == token.VAR {
					s.addLiterals(variable)
				}
			}
		}
	}
	return s, nil
}

// addLiterals adds the function literals in a top-level variable's value.
func (s *source) addLiterals(variable *ast.ValueSpec) {
	for number, literal := range literalsIn(variable) {
		name := variable.Names[0].Name
		if len(variable.Values) == 0 || variable.Values[0] != ast.Expr(literal) {
			name += ".func" + strconv.Itoa(number+1)
		}
		s.functions = append(s.functions, function{name, literal, literal.Body})
	}
}

// literalsIn returns the outermost function literals.
func literalsIn(node ast.Node) (literals []*ast.FuncLit) {
	ast.Inspect(node, func(inner ast.Node) bool {
		literal, isLiteral := inner.(*ast.FuncLit)
		if isLiteral {
			literals = append(literals, literal)
		}
		return !isLiteral
	})
	return literals
}

// nameOf returns "Cart.Total" for a method, even if its receiver is a pointer or generic.
func nameOf(declaration *ast.FuncDecl) string {
	receiver := ""
	if declaration.Recv != nil && len(declaration.Recv.List) > 0 {
		ast.Inspect(declaration.Recv.List[0].Type, func(node ast.Node) bool {
			if name, ok := node.(*ast.Ident); ok && receiver == "" {
				receiver = name.Name + "."
			}
			return true
		})
	}
	return receiver + declaration.Name.Name
}

// line returns the physical line number, ignoring any line directives in the file.
func (s *source) line(position token.Pos) int {
	return s.lines.PositionFor(position, false).Line
}

// linesOf returns the line ranges of a node up to end, as pairs of first and last lines. It leaves
// out the bodies of closures.
func (s *source) linesOf(node ast.Node, end token.Pos) []int {
	pairs := []int{s.line(node.Pos())}
	for _, literal := range literalsIn(node) {
		opening, closing := s.line(literal.Body.Lbrace), s.line(literal.Body.Rbrace)
		if literal.End() <= end && closing > opening+1 {
			pairs = append(pairs, opening, closing)
		}
	}
	return append(pairs, s.line(end))
}

// declarationLines returns the line ranges of the constants, variables and types.
func (s *source) declarationLines() []int {
	pairs := []int{}
	for _, declaration := range s.tree.Decls {
		if general, ok := declaration.(*ast.GenDecl); ok && general.Tok != token.IMPORT {
			pairs = append(pairs, s.linesOf(general, general.End())...)
		}
	}
	return pairs
}

// insert adds text at a position. The text must have no line break, so that line numbers stay
// valid.
func (s *source) insert(position token.Pos, text string) {
	s.insertions = append(s.insertions, insertion{s.lines.Offset(position), text})
}

func (s *source) edited() []byte {
	sort.SliceStable(s.insertions, func(i, j int) bool {
		return s.insertions[i].offset < s.insertions[j].offset
	})
	var text []byte
	copied := 0
	for _, next := range s.insertions {
		text = append(append(text, s.text[copied:next.offset]...), next.text...)
		copied = next.offset
	}
	return append(text, s.text[copied:]...)
}
