package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"hash/fnv"
	"strconv"
	"strings"
)

// An instrumented file calls the hook through a link name, because an import would change the order
// in which packages are initialized. The counters need no initialization, so any initializer can
// use them.
const counterDeclarations = `

var _etioCounters$ID [$COUNT]uint32

//go:linkname _etioRegister$ID testing.etioRegister
func _etioRegister$ID(path, blocks string, counters []uint32) uint32

var _ = _etioRegister$ID($PATH, $BLOCKS, _etioCounters$ID[:])
`

// The counters are hidden from the race detector. Atomic counters would synchronize goroutines, and
// so mask the program's own races.
const raceDeclarations = `
//go:norace
func _etioCount$ID(block uint32) { _etioCounters$ID[block]++ }
`

// A block is a run of statements that share a counter.
type block struct {
	function int
	isEntry  bool
	// lines are pairs of first and last lines.
	lines []int
}

type counterWriter struct {
	*source
	// id makes the generated names unique among the package's files.
	id        string
	path      string
	isRace    bool
	isStepped bool
	function  int
	blocks    []*block
}

// withCounters returns the text with a counter before each block. path is relative to the root.
func (s *source) withCounters(path string, isRace, isStepped bool) []byte {
	if len(s.functions) == 0 {
		return s.text
	}
	hash := fnv.New64a()
	hash.Write([]byte(path))
	id := strconv.FormatUint(hash.Sum64(), 16)
	w := &counterWriter{source: s, id: id, path: path, isRace: isRace, isStepped: isStepped}
	s.insert(s.tree.Name.End(), `; import _ "unsafe"`)
	for index, f := range s.functions {
		w.function = index
		w.countFunction(f)
	}
	declarations := counterDeclarations
	if isRace {
		declarations += raceDeclarations
	}
	if isStepped {
		declarations += stepDeclarations
	}
	values := strings.NewReplacer(
		"$ID", w.id,
		"$COUNT", strconv.Itoa(len(w.blocks)),
		"$PATH", strconv.Quote(path),
		"$BLOCKS", strconv.Quote(w.table()),
	)
	return append(s.edited(), values.Replace(declarations)...)
}

// shadowsCounterTypes reports whether the file redeclares a built-in type that the counters use.
func (s *source) shadowsCounterTypes() bool {
	var names []*ast.Ident
	for _, declaration := range s.tree.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			if declaration.Recv == nil {
				names = append(names, declaration.Name)
			}
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					names = append(names, spec.Names...)
				case *ast.TypeSpec:
					names = append(names, spec.Name)
				case *ast.ImportSpec:
					names = append(names, spec.Name)
				}
			}
		}
	}
	for _, name := range names {
		if name != nil && (name.Name == "string" || name.Name == "uint32") {
			return true
		}
	}
	return false
}

// table describes each block as the hook reports it.
func (w *counterWriter) table() string {
	rows := make([]string, len(w.blocks))
	for index, b := range w.blocks {
		lines := strings.ReplaceAll(fmt.Sprint(b.lines), " ", ",")
		rows[index] = fmt.Sprintf("%d,%t,%s", b.function, b.isEntry, lines)
	}
	return strings.Join(rows, ";")
}

func (w *counterWriter) beginBlock(position token.Pos) *block {
	format := "_etioCounters%s[%d]++;"
	if w.isRace {
		format = "_etioCount%s(%d);"
	}
	w.insert(position, fmt.Sprintf(format, w.id, len(w.blocks)))
	b := &block{function: w.function}
	w.blocks = append(w.blocks, b)
	return b
}

func (w *counterWriter) countFunction(f function) {
	w.stepInto(f.name, f.node, f.body)
	entry := w.beginBlock(f.body.Lbrace + 1)
	entry.isEntry = true
	entry.lines = []int{w.line(f.node.Pos()), w.line(f.body.Lbrace)}
	ast.Inspect(f.body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BlockStmt:
			if node == f.body {
				w.countStatements(node.List, entry)
			} else {
				w.countStatements(node.List, nil)
			}
		case *ast.FuncLit:
			w.stepInto(f.name+".<func>", node, node.Body)
		case *ast.CaseClause:
			w.countStatements(node.Body, nil)
		case *ast.CommClause:
			w.countStatements(node.Body, nil)
		case *ast.IfStmt:
			if next, ok := node.Else.(*ast.IfStmt); ok {
				w.insert(next.Pos(), "{")
				w.countStatements([]ast.Stmt{next}, nil)
				w.insert(next.End(), "}")
			}
		}
		return true
	})
}

// countStatements adds counters to a list of statements. They continue the block current, unless
// that is nil.
func (w *counterWriter) countStatements(statements []ast.Stmt, current *block) {
	for _, statement := range statements {
		position := statement.Pos()
		for {
			labeled, ok := statement.(*ast.LabeledStmt)
			if !ok {
				break
			}
			statement = labeled.Stmt
			current = nil
			// The counter must follow the label for a goto to reach it. But the label of a break or
			// continue must stay directly before its statement.
			position = statement.Pos()
			if canBreak(statement) {
				position = labeled.Pos()
			}
		}
		switch statement.(type) {
		case *ast.EmptyStmt, *ast.CaseClause, *ast.CommClause:
			continue
		}
		if current == nil {
			current = w.beginBlock(position)
		}
		w.stepTo(statement, position)
		current.lines = append(current.lines, w.ownLines(statement)...)
		if !alwaysFallsThrough(statement) {
			current = nil
		}
	}
}

func canBreak(statement ast.Stmt) bool {
	switch statement.(type) {
	case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return true
	}
	return false
}

// ownLines returns the lines of a statement without its nested statements. The case lines of a
// switch count as the switch's own.
func (w *counterWriter) ownLines(statement ast.Stmt) []int {
	var body *ast.BlockStmt
	switch statement := statement.(type) {
	case *ast.BlockStmt:
		body = statement
	case *ast.IfStmt:
		body = statement.Body
	case *ast.ForStmt:
		body = statement.Body
	case *ast.RangeStmt:
		body = statement.Body
	case *ast.SwitchStmt:
		body = statement.Body
	case *ast.TypeSwitchStmt:
		body = statement.Body
	case *ast.SelectStmt:
		body = statement.Body
	default:
		return w.linesOf(statement, statement.End())
	}
	lines := w.linesOf(statement, body.Lbrace)
	for _, clause := range body.List {
		switch clause := clause.(type) {
		case *ast.CaseClause:
			lines = append(lines, w.line(clause.Pos()), w.line(clause.Colon))
		case *ast.CommClause:
			lines = append(lines, w.line(clause.Pos()), w.line(clause.Colon))
		}
	}
	return lines
}

// alwaysFallsThrough reports whether the next statement is certain to run, because this one cannot
// jump, block or panic.
func alwaysFallsThrough(statement ast.Stmt) bool {
	switch statement.(type) {
	case *ast.AssignStmt, *ast.DeclStmt, *ast.IncDecStmt:
	default:
		return false
	}
	isCertain := true
	ast.Inspect(statement, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr, *ast.IndexExpr, *ast.SliceExpr, *ast.StarExpr, *ast.SelectorExpr,
			*ast.TypeAssertExpr:
			isCertain = false
		case *ast.UnaryExpr:
			isCertain = isCertain && node.Op != token.ARROW
		case *ast.BinaryExpr:
			isCertain = isCertain && node.Op != token.QUO && node.Op != token.REM
		case *ast.AssignStmt:
			isCertain = isCertain && node.Tok != token.QUO_ASSIGN && node.Tok != token.REM_ASSIGN
		}
		return isCertain
	})
	return isCertain
}
