package main

import (
	"fmt"
	"go/ast"
	"go/token"
)

const stepDeclarations = `
//go:linkname _etioStepIn$ID testing.etioStepIn
func _etioStepIn$ID(path, name string, line uint32)

//go:linkname _etioStepTo$ID testing.etioStepTo
func _etioStepTo$ID(line uint32)

//go:linkname _etioStepOut$ID testing.etioStepOut
func _etioStepOut$ID()
`

// stepInto makes a function or closure report its calls, if steps are recorded.
func (w *counterWriter) stepInto(name string, node ast.Node, body *ast.BlockStmt) {
	if w.isStepped {
		format := "_etioStepIn%s(%q, %q, %d); defer _etioStepOut%[1]s();"
		w.insert(body.Lbrace+1, fmt.Sprintf(format, w.id, w.path, name, w.line(node.Pos())))
	}
}

// stepTo inserts a call at position that reports the start of the statement, if steps are recorded.
func (w *counterWriter) stepTo(statement ast.Stmt, position token.Pos) {
	if w.isStepped {
		w.insert(position, fmt.Sprintf("_etioStepTo%s(%d);", w.id, w.line(statement.Pos())))
	}
}
