"""Whatever the source records can be read in words."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest
from django.utils import translation

from gateway.audit.models import Event
from gateway.audit.wording import Wording, heading, titles
from gateway.workflow import Workflow

ROOT = Path(__file__).parents[3]
# Actions that are put together as the code runs, with every value that they can take.
COMPOSED = {
    "f'approval.{state}'": ["approval.approved", "approval.rejected", "approval.returned"],
}
# These go to columns of their own.
NOT_DETAILS = {"subject", "end_department"}


def assigned(name, scope):
    for node in ast.walk(scope):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                yield node.value


def actions_of(node, module):
    if isinstance(node, ast.IfExp):
        return actions_of(node.body, module) + actions_of(node.orelse, module)
    if isinstance(node, ast.Name):
        return [action for value in assigned(node.id, module) for action in actions_of(value, module)]
    if isinstance(node, ast.JoinedStr):
        return COMPOSED[ast.unparse(node)]
    return [node.value] if isinstance(node, ast.Constant) else []


def keys_of(node, function, seen=()):
    """Those that are spelled out in a mapping that is spread."""
    if isinstance(node, ast.Dict):
        return [key.value for key in node.keys if isinstance(key, ast.Constant)]
    if isinstance(node, ast.Name) and node.id not in seen:
        values = assigned(node.id, function)
        return [key for value in values for key in keys_of(value, function, (*seen, node.id))]
    if isinstance(node, ast.BinOp | ast.IfExp):
        sides = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.body, node.orelse)
        return [key for side in sides for key in keys_of(side, function, seen)]
    return []


def details_of(call, function):
    named = [[word.arg] if word.arg else keys_of(word.value, function) for word in call.keywords]
    return {key for keys in named for key in keys} - NOT_DETAILS


def workflows_in(module):
    names = vars(import_module(module.name)) if hasattr(module, "name") else {}
    return {name: value for name, value in names.items() if isinstance(value, Workflow)}


def recorded(module):
    """Each action that a module records, with its detail keys. The action is "" where it is passed in."""
    workflows = workflows_in(module)
    for workflow in workflows.values():
        yield from ((workflow.prefix + name, set()) for name, step in workflow.steps.items() if step.logged)
    for function in ast.walk(module):
        for call in ast.walk(function) if isinstance(function, ast.FunctionDef) else ():
            called = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
            if called in ("log.record", "log.entry"):
                actions = actions_of(call.args[1], module)
            elif called.endswith(".take") and (workflow := workflows.get(called.removesuffix(".take"))):
                steps = actions_of(call.args[2], module) if len(call.args) > 2 else []
                actions = [workflow.prefix + step for step in steps if workflow.steps[step].logged]
            else:
                continue
            yield from ((action, details_of(call, function)) for action in actions or [""])


def parsed(path):
    module = ast.parse(path.read_text(encoding="utf-8"))
    module.name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    return module


@pytest.fixture(scope="module")
def modules():
    paths = [
        path for package in ("gateway", "accounts", "release") for path in (ROOT / package).rglob("*.py")
    ]
    logs = re.compile(r"log\.record|log\.entry|Workflow\(|\.take\(")
    return [parsed(path) for path in paths if logs.search(path.read_text(encoding="utf-8"))]


def untitled(modules):
    found = [each for module in modules for each in recorded(module)]
    anywhere = {scope.rpartition(":")[2] for scope in titles().details}
    return {action for action, _ in found if action and action not in titles().actions} | {
        f"{action}:{key}"
        for action, keys in found
        for key in keys
        if not (heading(action, key) if action else key in anywhere)
    }


def test_each_action_and_detail_in_the_source_has_a_title(modules):
    assert len(modules) > 50
    assert untitled(modules) == set()


def test_a_new_action_or_detail_is_noticed():
    source = "def f():\n  more = {'tint': 1} | {}\n  log.record(a, 'grant.dyed', hue=1, reason=2, **more)"
    assert untitled([ast.parse(source)]) == {"grant.dyed", "grant.dyed:hue", "grant.dyed:tint"}


def test_a_workflows_steps_and_their_details_are_found():
    found = list(recorded(parsed(ROOT / "release/exits/exact/actions.py")))
    assert ("declaration.approved", {"columns"}) in found
    assert "declaration.rejected" not in dict(found)


def test_a_days_work_reads_in_chinese_without_a_code(world):
    dataset, partner = world.dataset(), world.partner()
    world.dataset_grant(partner, dataset)
    with translation.override("en"):
        world.lookup_grant(partner)
    world.publication(dataset)
    world.series(dataset)
    world.organization(world.person())
    typed = {"admin", "security", "auditor", "steward", "approver", "person", "people", "People"}
    wording, words = Wording(), set()
    with translation.override("zh-hans"):
        for event in Event.objects.all():
            worded = wording.of(event)
            text = re.sub(r"[0-9a-f-]{32,}", "", " ".join([worded.title, worded.target, *worded.details]))
            words |= set(re.findall(r"[A-Za-z_]{3,}", text))
    assert words - typed - {field.label for field in dataset.schema.fields} == set()


@pytest.mark.parametrize(
    ("action", "detail", "lines"),
    [
        ("lookup.answered", {"holds": False, "disclosed": []}, ["是否持有：否"]),
        ("user.role_granted", {"role": "admin"}, ["角色：系统管理员"]),
        ("organization.role_delegated", {"role": "admin"}, ["角色：机构管理员"]),
        ("grant.approved", {"purpose": "review"}, ["用途：review"]),
        ("audit.verified", {"problems": 0}, ["发现的问题：0"]),
        ("backup.restored", {"made_at": "2026-03-01T16:30:00.120Z"}, ["备份时间：2026-03-02 00:30:00"]),
        ("dataset.import_failed", {"code": "never_heard_of"}, ["原因：其他原因"]),
        ("lookup.answered", ["damaged"], ["说明：damaged"]),
    ],
)
def test_details_are_worded_by_their_action(db, action, detail, lines):
    with translation.override("zh-hans"):
        assert Wording().of(Event(action=action, detail=detail)).details == lines


def test_a_damaged_entry_that_names_a_column_is_still_shown(db):
    (line,) = Wording().of(Event(action="query.asked", detail=[{"column": "age"}])).details
    assert "age" in line


def test_columns_go_by_their_titles(world):
    dataset = world.dataset()
    column = dataset.descriptor["fields"][1]
    column["title"] = "所在市州"
    dataset.save()
    asked = {"statistic": "count", "group_by": [column["name"]], "where": {column["name"]: ["count"]}}
    event = Event(action="query.asked", detail={"dataset": dataset.slug, "queries": [asked]})
    with translation.override("zh-hans"):
        told = Wording().of(event).details[1]
    assert "所在市州；" in told
    assert "（所在市州：count）" in told
    assert column["name"] not in told
