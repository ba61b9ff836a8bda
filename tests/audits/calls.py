"""Finds the calls for noise in the source, and tells which of them are running now."""

import ast
import itertools
import re
import sys
import textwrap
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("gateway", "accounts", "release")
PRIVACY = "release.privacy"
NOISE, ACCOUNTANT = f"{PRIVACY}.noise", f"{PRIVACY}.accountant"
# What `noise` offers that draws nothing and sets no threshold.
ARITHMETIC = ("split", "concentrated_budget", "truth_probability", "laplace_deviation")
# What else a method may call for itself. The rest has a price, and only the accountant may.
UNPRICED = ("uniform", "permutation", "laplace_scale")
# An audit starts at one of these, and whoever calls it gets its promise.
ENTRIES = ("draw", "run", "Party.introduce", "Party.work", "Randomizer.report", "randomize")

_STAND_IN = "Stands in for a blank, and is then noised like any value"
_PUBLIC = "Is sent in the clear, and does not depend on the answer"
_BEFORE = "Shapes the answer before it is randomized"
# Chance on which no guarantee rests, by module and the start of the call.
UNPROTECTIVE = {
    "rows: noise.permutation(len(units": "Picks which of a person's rows stay; any rule of their own will do",
    "laplace: noise.uniform(": _STAND_IN,
    "pca.measure: noise.uniform(": _STAND_IN,
    "synthetic.curator: noise.uniform(": _STAND_IN,
    "local.client: noise.uniform(len(read": _PUBLIC,
    "local.harmony: noise.uniform(": _PUBLIC,
    "local.levels: noise.uniform(": _PUBLIC,
    "local.olh: noise.uniform(": _PUBLIC,
    "local.orr: noise.uniform(": _PUBLIC,
    "local.piecewise: noise.uniform(self.size": _PUBLIC,
    "local.rappor: noise.uniform(": _PUBLIC,
    "local.shist: noise.uniform(": _PUBLIC,
    "local.client: noise.uniform(question.most": _BEFORE,
    "local.protocol: noise.chances(": _BEFORE,
    "local.piecewise: noise.chances(": _BEFORE,
    "local.duchi: noise.coins(Fraction(1, 2)": "Picks a pair of opposite corners, whatever the answer",
    "local.rehearsal: noise.uniform(": "Makes up respondents for a trial",
    "masked: noise.permutation(table": "Picks which of a person's rows stay, in an extract that claims no ε",
    "learning.reviewing: training.train(": "Its model is dropped, and only the steward sees its score",
}


@dataclass(frozen=True)
class Call:
    module: str
    # Where it ends, which no two calls share.
    line: int
    column: int
    caller: str = field(compare=False)
    text: str = field(compare=False, default="")

    def __str__(self):
        return f"{self.short_module}:{self.line} {textwrap.shorten(self.text, 80, placeholder=' …')}"

    @property
    def short_module(self):
        return self.module.removeprefix(f"{PRIVACY}.")

    @property
    def excuses(self):
        return [key for key in UNPROTECTIVE if f"{self.short_module}: {self.text}".startswith(key)]

    @property
    def is_entry(self):
        return any(f".{self.caller}".endswith(f".{name}") for name in ENTRIES)


def current():
    """The calls in progress, from the innermost entry down to the one into `noise`."""
    frame, found = sys._getframe(), []
    while frame := frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.startswith(PACKAGES) and module != NOISE:
            _, line, _, column = _position(frame.f_code, frame.f_lasti)
            caller = re.sub(r"\.<locals>\.<\w+>", "", frame.f_code.co_qualname).replace(".<locals>", "")
            found.append(Call(module, line, column, caller))
            if found[-1].is_entry and not frame.f_code.co_name.startswith("<"):
                break
    return tuple(reversed(found))


@cache
def _position(code, instruction):
    return next(itertools.islice(code.co_positions(), instruction // 2, None))


class _Module(ast.NodeVisitor):
    """Its imports, its methods, and each call with the dotted name that is called."""

    def __init__(self, name, folder, source):
        self.name, self.folder = name, folder
        self.imports, self.methods, self.calls, self._scope = {}, set(), [], []
        self.inherits_from, self._called = set(), set()
        self.visit(ast.parse(source))

    def _refuse(self, node):
        raise ValueError(
            f"{self.name}:{node.lineno} must import `noise` from {PRIVACY}, and call noise.NAME(…)"
        )

    def visit_Import(self, node):
        prefix = f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        for each in node.names:
            name, origin = each.asname or each.name, prefix + each.name
            if "noise" in origin.split(".") and (name, origin) != ("noise", NOISE) and name not in ARITHMETIC:
                self._refuse(node)
            self.imports[name] = origin

    visit_ImportFrom = visit_Import

    def visit_Attribute(self, node):
        of_noise = isinstance(node.value, ast.Name) and self.imports.get(node.value.id) == NOISE
        if of_noise and node.attr not in ARITHMETIC and node not in self._called:
            self._refuse(node)
        if of_noise and node.attr not in (*ARITHMETIC, *UNPRICED) and not self._may_draw:
            raise ValueError(f"{self.name}:{node.lineno} must draw through the accountant")
        self.generic_visit(node)

    @property
    def _may_draw(self):
        """A survey's protocols run at the respondent's, with no charge. test_local.py walks them."""
        return self.name == ACCOUNTANT or self.name.startswith(f"{PRIVACY}.local.")

    def visit_FunctionDef(self, node):
        self._scope.append(node.name)
        if isinstance(node, ast.ClassDef):
            bases = (self.imports.get(ast.unparse(base), "") for base in node.bases)
            self.inherits_from |= {base.rpartition(".")[0] for base in bases}
            named = (each.name for each in node.body if isinstance(each, ast.FunctionDef))
            self.methods |= {".".join([*self._scope, name]) for name in named}
        self.generic_visit(node)
        self._scope.pop()

    visit_ClassDef = visit_FunctionDef

    def visit_Call(self, node):
        self.calls.append((".".join(self._scope), node))
        self._called.add(node.func)
        self.generic_visit(node)

    def targets(self, caller, called, modules):
        """The functions that a call may mean. A method may be any of its name that is near or imported."""
        if isinstance(called, ast.Name):
            return {
                self.imports.get(called.id, f"{self.name}.{called.id}"),
                f"{self.name}.{caller}.{called.id}",
            }
        if not isinstance(called, ast.Attribute):
            return set()
        if (owner := ast.unparse(called.value)) in self.imports:
            return {f"{self.imports[owner]}.{called.attr}"}
        imported = {part for name in self.imports.values() for part in (name, name.rpartition(".")[0])}
        near = [other for other in modules if other.folder == self.folder or other.name in imported]
        names = {ACCOUNTANT, *(name for other in near for name in (other.name, *other.inherits_from))}
        return {
            f"{other.name}.{method}"
            for other in modules
            if other.name in names
            for method in other.methods
            if method.endswith(f".{called.attr}")
        }


def sources():
    """Of the mathematics, and of whatever else imports `noise`."""
    for package in PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            source = path.read_text()
            if name != NOISE and (
                name.startswith(PRIVACY) or re.search(r"\bnoise(\.\w| import| as )", source)
            ):
                yield name, path.parent, source


def find(listed):
    """Every call into `noise` that draws or sets a threshold, and every call that leads to one."""
    modules, leading = [_Module(*each) for each in listed], {}
    for module in modules:
        for caller, node in module.calls:
            call = Call(module.name, node.end_lineno, node.end_col_offset, caller)
            leading[call] = node, module.targets(caller, node.func, modules)
    drawing = {
        target
        for _, targets in leading.values()
        for target in targets
        if target.startswith(f"{NOISE}.") and target.rpartition(".")[2] not in ARITHMETIC
    }
    found = set()
    while new := [call for call, (_, targets) in leading.items() if targets & drawing and call not in found]:
        for each in new:
            found.add(
                call := Call(each.module, each.line, each.column, each.caller, ast.unparse(leading[each][0]))
            )
            if not call.is_entry and not call.excuses:
                drawing.add(f"{call.module}.{call.caller}")
    return sorted(found, key=lambda call: (call.module, call.line, call.column))
