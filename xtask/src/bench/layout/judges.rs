//! What each language's own parser or compiler makes of a file. They must be on `PATH`, and
//! TypeScript on `NODE_PATH`.
//!
//! A script prints a line for each file: a hash of its tree, without positions, parentheses and
//! empty statements, or `rejected`.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::subjects::Subject;
use crate::run::printed;

pub(super) const REJECTED: &str = "rejected";

const PYTHON: &str = "
import ast, sys
for path in sys.argv[1:]:
    try: print(hash(ast.dump(ast.parse(open(path, 'rb').read()))))
    except SyntaxError: print('rejected')
";

const TYPESCRIPT: &str = "
const ts = require('typescript'), fs = require('fs'), crypto = require('crypto');
function dump(node) {
  if (ts.isParenthesizedExpression(node)) return dump(node.expression);
  if (ts.isParenthesizedTypeNode(node)) return dump(node.type);
  // A leading `|` or `&` makes a list of one type.
  if (!ts.isHeritageClause(node) && node.types?.length === 1) return dump(node.types[0]);
  if (ts.isEmptyStatement(node) || ts.isSemicolonClassElement(node)) return '';
  const parts = [node.kind, node.operator, node.flags & ts.NodeFlags.BlockScoped];
  if (!ts.isSourceFile(node)) parts.push(node.text);
  let children = '';
  ts.forEachChild(node, child => { children += dump(child); });
  return `(${parts} ${children})`;
}
for (const path of process.argv.slice(2)) {
  let text = fs.readFileSync(path, 'utf8');
  const parse = () => ts.createSourceFile(path, text, ts.ScriptTarget.Latest);
  if (parse().parseDiagnostics.length) { console.log('rejected'); continue; }
  // What the text of JSX renders as is seen only in the calls that it compiles to.
  const compilerOptions = { jsx: 'react', target: 'esnext', verbatimModuleSyntax: true };
  if (path.endsWith('x')) text = ts.transpileModule(text, { fileName: path, compilerOptions }).outputText;
  console.log(crypto.createHash('sha1').update(dump(parse())).digest('hex'));
}
";

const GO: &str = r#"
package main
import ("crypto/sha1"; "fmt"; "go/ast"; "go/parser"; "go/token"; "os"; "reflect")
func main() {
  for _, path := range os.Args[2:] {
    file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
    if err != nil { fmt.Println("rejected"); continue }
    hash, shown := sha1.New(), []bool{}
    ast.Inspect(file, func(node ast.Node) bool {
      switch node.(type) {
      case nil:
        if shown[len(shown)-1] { fmt.Fprint(hash, ")") }
        shown = shown[:len(shown)-1]
      case *ast.ParenExpr, *ast.EmptyStmt:
        shown = append(shown, false)
      default:
        shown = append(shown, true)
        fmt.Fprintf(hash, "(%T", node)
        fields := reflect.ValueOf(node).Elem()
        for i := range fields.NumField() {
          switch field := fields.Field(i).Interface().(type) {
          case string, bool, token.Token, ast.ChanDir: fmt.Fprint(hash, " ", field)
          }
        }
      }
      return true
    })
    fmt.Printf("%x\n", hash.Sum(nil))
  }
}
"#;

const JAVA: &str = r#"
import com.sun.source.tree.Tree;
import com.sun.source.util.*;
import javax.tools.*;
class Judge {
  public static void main(String[] paths) throws Exception {
    var compiler = ToolProvider.getSystemJavaCompiler();
    var files = compiler.getStandardFileManager(null, null, null);
    for (var path : paths) {
      var problems = new DiagnosticCollector<JavaFileObject>();
      var task = compiler.getTask(null, files, problems, null, null, files.getJavaFileObjects(path));
      var unit = ((JavacTask) task).parse().iterator().next();
      var shape = new StringBuilder();
      new TreeScanner<Void, Void>() {
        @Override public Void scan(Tree tree, Void none) {
          if (tree == null || tree.getKind() == Tree.Kind.EMPTY_STATEMENT) return null;
          if (tree.getKind() == Tree.Kind.PARENTHESIZED) return super.scan(tree, none);
          shape.append('(').append(tree.getKind());
          super.scan(tree, none);
          shape.append(')');
          return null;
        }
      }.scan(unit, null);
      var text = unit.toString().replaceAll("(?m)^\\s*;?\\s*\\n|[()]", "") + shape;
      System.out.println(problems.getDiagnostics().isEmpty() ? text.hashCode() : "rejected");
    }
  }
}
"#;

const RUBY: &str = "
def dump(node)
  return node.map { dump(_1) } if node.is_a?(Array)
  return node.inspect unless node.is_a?(RubyVM::AbstractSyntaxTree::Node)
  children = node.children.map { dump(_1) }
  children.delete([:BEGIN, 'nil']) if node.type == :BLOCK
  node.type == :BLOCK && children.size == 1 ? children[0] : [node.type, *children]
end
ARGV.each do |path|
  puts dump(RubyVM::AbstractSyntaxTree.parse(File.read(path, encoding: 'utf-8'))).hash
rescue SyntaxError
  puts 'rejected'
end
";

/// One digest for each text, or none at all if the language has no judge.
pub(super) fn digests(language: &str, texts: &[(&Subject, &str)]) -> Result<Vec<String>> {
    let dir = tempfile::tempdir()?;
    let write = |(number, (subject, text)): (_, &(&Subject, &str))| {
        subject.write_as(dir.path(), number, text)
    };
    let paths = texts.iter().enumerate().map(write).collect::<Result<Vec<_>>>()?;
    let by_script = |command: &[&str], name: &str, script: &str, separator: Option<&str>| {
        fs::write(dir.path().join(name), script)?;
        let mut judge = Command::new(command[0]);
        judge.args(&command[1..]).arg(name).args(separator).args(&paths);
        Ok(printed(judge.current_dir(dir.path()))?.lines().map(str::to_owned).collect())
    };
    let by_compiler = |command: &[&str]| {
        let files = texts.iter().zip(&paths);
        files.map(|((subject, _), path)| compiled(command, &subject.path, path)).collect()
    };
    let gcc = |language| {
        ["gcc", "-x", language, "-S", "-w", "-I.", "-D__LINE__=0", "-DNDEBUG", "-o-", "-"]
    };
    match language {
        "python" => by_script(&["python3"], "judge.py", PYTHON, None),
        "javascript" | "typescript" | "tsx" => by_script(&["node"], "judge.js", TYPESCRIPT, None),
        "go" => by_script(&["go", "run"], "judge.go", GO, Some("--")),
        "java" => by_script(&["java"], "Judge.java", JAVA, None),
        "ruby" => by_script(&["ruby", "-W0"], "judge.rb", RUBY, None),
        "c" => by_compiler(&gcc("c")),
        "cpp" => by_compiler(&gcc("c++")),
        "rust" => by_compiler(&["rustc", "--edition=2021", "-Zunpretty=normal", "-"]),
        _ => Ok(Vec::new()),
    }
}

/// A hash of what a compiler prints, white space aside. It runs beside the original file.
fn compiled(command: &[&str], original: &Path, text: &Path) -> Result<String> {
    let output = Command::new(command[0])
        .args(&command[1..])
        .env("RUSTC_BOOTSTRAP", "1")
        .current_dir(original.parent().unwrap_or(Path::new(".")))
        .stdin(File::open(text)?)
        .output()?;
    if !output.status.success() {
        return Ok(REJECTED.to_owned());
    }
    let mut printed = output.stdout;
    printed.retain(|byte| !byte.is_ascii_whitespace());
    Ok(BuildHasherDefault::<DefaultHasher>::default().hash_one(printed).to_string())
}
