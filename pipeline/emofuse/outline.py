"""A module's top-level definitions, each with a digest of what it does and the names that it uses."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import resolve_name
from typing import Any, TypedDict

ON_IMPORT = ""  # the name under which the statements that act when the module is imported are listed
DECLARATION = "ALSO_USES"
MESSAGES = ("UserError", "say", "warn")  # what these are given is only ever shown
VALIDATED = ("BaseModel", "Section")  # pydantic converts a field's value to its annotated type
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)


class Definition(TypedDict):
    """Names are absolute and dotted, such as `emofuse.prepare.frames.resize`."""

    digest: str
    uses: list[str]
    imports: list[str]
    types: list[str]  # named in annotations
    attributes: list[str]  # read from any object
    methods: list[str]  # of a class


class Outline(TypedDict):
    definitions: dict[str, Definition]
    aliases: dict[str, list[str]]  # what each imported name stands for
    exports: list[str]  # imported only to be imported from here


def outline(source: bytes, module: str, package: str) -> Outline:
    tree = ast.parse(source, module)
    aliases: dict[str, list[str]] = defaultdict(list)
    for name, target, _ in _imports(tree, package):
        aliases[name].append(target)
    mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    statements = defaultdict(list)
    for statement in tree.body:
        if isinstance(statement, ast.If) and _dotted(statement.test).endswith("TYPE_CHECKING"):
            statement = ast.If(ast.Constant(True), statement.orelse, []) if statement.orelse else ast.Pass()
        for name in _names(statement, tree, aliases):
            statements[name].append(statement)
    definitions = {name: _define(own, module, package, aliases) for name, own in statements.items()}
    exports = [target for name in sorted(aliases.keys() - mentioned) for target in aliases[name]]
    return {"definitions": definitions, "aliases": aliases, "exports": exports}


def _imports(tree: ast.AST, package: str) -> Iterator[tuple[str, str, str]]:
    """Each name that an import binds, what it stands for, and what is imported for it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield alias.asname or top, alias.name if alias.asname else top, alias.name
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                target = f"{source}.{alias.name}".removesuffix(".*")
                yield alias.asname or alias.name, target, target


def _names(statement: ast.stmt, tree: ast.Module, aliases: dict[str, list[str]]) -> list[str]:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        # A decorator of ours may register the definition, which is then used without being named.
        ours = {node.name for node in tree.body if isinstance(node, (*FUNCTIONS, ast.ClassDef))}
        ours |= {name for name, targets in aliases.items() if any(t.startswith("emofuse") for t in targets)}
        heads = {_dotted(getattr(node, "func", node)).partition(".")[0] for node in statement.decorator_list}
        return [statement.name, ON_IMPORT] if heads & ours else [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        parts = [part for target in targets for part in getattr(target, "elts", [target])]
        names = [part.id for part in parts if isinstance(part, ast.Name)]
        if len(names) == len(parts) and DECLARATION not in names:
            return names
    return [ON_IMPORT]


def _dotted(node: ast.AST) -> str:
    """`a.b.c` for that expression, and nothing for any other kind."""
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _define(statements: list[ast.stmt], module: str, package: str, aliases: dict[str, list[str]]) -> Definition:
    def absolute(names: set[str]) -> set[str]:
        parts = [name.partition(".") for name in names]
        return {start + dot + rest for head, dot, rest in parts for start in aliases.get(head, [])}

    def ours(names: set[str]) -> list[str]:
        found = absolute(names) | {f"{module}.{name}" for name in names}
        return sorted(name for name in found if name.partition(".")[0] == "emofuse")

    reader = _Reader()
    shape = reader.read(statements)
    block = ast.Module(statements, [])
    imports = list(_imports(block, package))
    uses = ours(reader.names | reader.called) + [target for name, target, _ in imports if name == "*"]
    for node in ast.walk(block):
        if isinstance(node, ast.Call) and _dotted(node.func).endswith(("import_module", "__import__")):
            uses += [resolve_name(str(a.value), package) for a in node.args[:1] if isinstance(a, ast.Constant)]
        elif isinstance(node, ast.Assign) and _dotted(node.targets[0]) == DECLARATION:
            uses += [f"emofuse.{name}" for name in ast.literal_eval(node.value)]
    classes = [statement for statement in statements if isinstance(statement, ast.ClassDef)]
    return {
        "digest": hashlib.sha256(ascii([shape, sorted(absolute(reader.names))]).encode()).hexdigest() if shape else "",
        "uses": uses,
        "imports": [imported for _, _, imported in imports if imported.startswith("emofuse.")],
        "types": ours(reader.types),
        "attributes": sorted({node.attr for node in ast.walk(block) if isinstance(node, ast.Attribute)}),
        "methods": [node.name for kind in classes for node in kind.body if isinstance(node, FUNCTIONS)],
    }


class _Reader:
    """Turns a syntax tree into nested lists, without what has no effect."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.types: set[str] = set()
        self.called: set[str] = set()  # within messages

    def read(self, node: Any, owner: ast.AST | None = None) -> Any:
        if isinstance(node, list):
            return [self.read(item, owner) for item in node if not self._is_idle(item)]
        if not isinstance(node, ast.AST):
            return ascii(node)
        if name := _dotted(node):
            self.names.add(name)
            return name
        if isinstance(node, ast.Call) and _dotted(node.func) in MESSAGES:
            inner = (part for argument in node.args for part in ast.walk(argument) if isinstance(part, ast.Call))
            self.called.update(filter(None, (_dotted(call.func) for call in inner)))
            return _dotted(node.func)
        fields = dict(ast.iter_fields(node))
        validated = isinstance(owner, ast.ClassDef) and any(_dotted(base).endswith(VALIDATED) for base in owner.bases)
        for field in () if validated else ("annotation", "returns"):
            if annotation := fields.pop(field, None):
                self.types.update(filter(None, map(_dotted, ast.walk(annotation))))
        if isinstance(node, ast.AnnAssign) and not isinstance(owner, ast.ClassDef):
            return self.read(ast.Assign([node.target], node.value)) if node.value else None
        kept = {name: value for name, value in fields.items() if name not in ("ctx", "kind")}
        values = [(name, self.read(value, node)) for name, value in kept.items() if value is not None]
        return [type(node).__name__, *((name, value) for name, value in values if value != [])]

    @staticmethod
    def _is_idle(node: object) -> bool:
        """An import counts through the names that it binds."""
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return is_docstring or isinstance(node, (ast.Pass, *IMPORTS))
