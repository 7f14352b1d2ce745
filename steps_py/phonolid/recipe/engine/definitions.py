"""Read a source file as definitions: what each does, apart from comments and layout, and which names it uses."""

import ast
import hashlib
import importlib.util
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_CALLED_BY_NAME = {"property", "cached_property", "classmethod", "staticmethod", "abstractmethod", "contextmanager"}
_BASES_THAT_CALL_NOTHING = {"ABC", "BaseModel", "Exception", "NamedTuple", "Protocol"}
_FILE_NAME = re.compile(r"[\w.-]+\.\w+")


@dataclass
class Definition:
    """A function, a constant, a method, or what is left of a class or a module without those."""

    digest: str = ""
    names: set[str] = field(default_factory=set)
    """In full and with dots, such as `numpy.log` or `phonolid.base.storage.save`."""
    attributes: set[str] = field(default_factory=set)
    """Whatever follows a dot: it may be a method of any class."""
    methods: dict[str, ast.stmt] = field(default_factory=dict)
    """Of a class: those that run only if some code names them."""


class Module:
    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path
        self.imports: dict[str, str] = {}
        self.statements: dict[str, list[ast.stmt]] = {"": []}
        """By the name that they define. Under "" is the rest, which runs on import and may affect anything."""
        for statement in ast.parse(path.read_bytes(), path).body:
            for key in _defined_by(statement):
                self.statements.setdefault(key, []).append(statement)
        self._definitions: dict[tuple[str, str], Definition] = {}
        self.read("")  # which finds the imports

    @property
    def package(self) -> str:
        return self.name if self.path.stem == "__init__" else self.name.rpartition(".")[0] or self.name

    def read(self, name: str, method: str = "") -> Definition:
        if (name, method) not in self._definitions:
            self._definitions[name, method] = self._read(name, method)
        return self._definitions[name, method]

    def _read(self, name: str, method: str) -> Definition:
        reader = _Reader(self, dict(self.imports) if name else self.imports)
        for statement in [self.read(name).methods[method]] if method else self.statements[name]:
            if name and isinstance(statement, ast.ClassDef):
                reader.visit_class(statement)
            else:
                reader.visit(statement)
        return reader.finish()


def _defined_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            # A decorator such as `@overload(other)` makes it run although nothing names it.
            arguments = [a for call in statement.decorator_list if isinstance(call, ast.Call) for a in call.args]
            return [statement.name] + [""] * any(not isinstance(argument, ast.Constant) for argument in arguments)
        case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            parts = [part for target in targets for part in getattr(target, "elts", [target])]
            return [part.id if isinstance(part, ast.Name) else "" for part in parts]
    return [""]


class _Reader:
    def __init__(self, module: Module, imports: dict[str, str]) -> None:
        self._module, self._imports, self._found = module, imports, Definition()
        self._tokens: list[str] = []
        self._used: set[str] = set()
        self._used_as_types: set[str] = set()

    def visit_class(self, node: ast.ClassDef) -> None:
        bases = [self._resolve(ast.unparse(base).partition("[")[0]) or "" for base in node.bases]
        is_called_back = any(
            base and not base.startswith("phonolid.") and base.rpartition(".")[2] not in _BASES_THAT_CALL_NOTHING
            for base in bases
        )
        self.visit([node.name, node.bases, node.keywords, node.decorator_list])
        for member in node.body:
            if isinstance(member, ast.FunctionDef) and not is_called_back and _runs_only_if_named(member):
                self._found.methods[member.name] = member
            else:
                self.visit(member)

    def visit(self, node: Any) -> None:
        match node:
            case ast.Name() | ast.Attribute() if dotted := _dotted(node):
                self._used.add(dotted)
                self._found.attributes.update(dotted.split(".")[1:])
                self._tokens.append(dotted)
            case ast.Constant():
                self._tokens.append(repr(node.value))
                if isinstance(node.value, str):
                    self._visit_text(node.value)
            case list():
                for item in node:
                    self.visit(item)
                self._tokens.append("]")
            case ast.Expr(value=ast.Constant()):  # a docstring
                pass
            case ast.Import() | ast.ImportFrom():
                self._visit_import(node)
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                for statement in [*(s for s in node.body if isinstance(s, ast.Import | ast.ImportFrom)), *node.orelse]:
                    self.visit(statement)
            case ast.Raise(exc=ast.Call(func=error)):  # the wording of an error changes no result
                self.visit(["raise", error])
            case ast.AST():
                self._visit_fields(node)
            case _:
                self._tokens.append(repr(node))

    def _visit_fields(self, node: ast.AST) -> None:
        self._tokens.append(type(node).__name__)
        if isinstance(node, ast.Attribute):
            self._found.attributes.add(node.attr)
        for name, value in ast.iter_fields(node):
            if name == "ctx" or value is None or value == []:
                continue
            if name in ("annotation", "returns"):
                self._used_as_types.update(re.findall(r"\w[\w.]*", ast.unparse(value)))
                if not isinstance(node, ast.AnnAssign):  # only a field's type can change what happens
                    continue
            self._tokens.append(name)
            self.visit(value)
        self._tokens.append(")")

    def _visit_text(self, text: str) -> None:
        if _FILE_NAME.fullmatch(text[:200]) and (beside := self._module.path.with_name(text[:200])).is_file():
            self._tokens.append(hashlib.sha256(beside.read_bytes()).hexdigest())  # a template or a table

    def _visit_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), self._module.package)
                self._imports[alias.asname or alias.name] = f"{source}.{alias.name}"
            else:
                top = alias.name.partition(".")[0]
                self._imports[alias.asname or top] = alias.name if alias.asname else top

    def _resolve(self, dotted: str) -> str | None:
        """None for a local variable or a built-in."""
        first, dot, rest = dotted.partition(".")
        if first in self._module.statements:
            return f"{self._module.name}.{dotted}"
        return self._imports[first] + dot + rest if first in self._imports else None

    def finish(self) -> Definition:
        used = set(filter(None, map(self._resolve, self._used)))
        self._found.names = used | set(filter(None, map(self._resolve, self._used_as_types)))
        text = " ".join([*self._tokens, *sorted(used)])
        self._found.digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        return self._found


def _runs_only_if_named(method: ast.FunctionDef) -> bool:
    decorators = {(_dotted(decorator) or "").rpartition(".")[2] for decorator in method.decorator_list}
    return not method.name.endswith("__") and decorators <= _CALLED_BY_NAME


def _dotted(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
