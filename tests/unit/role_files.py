"""What a plan's work on the servers comes to, by the tasks of the roles that it names."""

import functools
from collections import defaultdict
from pathlib import Path

import jinja2
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Obj
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.file_plan import RoleCall

ROLES = Path(__file__).parents[2] / "roles"
_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined)


@functools.cache
def _tasks(role: str, name: str) -> list[Obj]:
    return list(yaml.safe_load((ROLES / role / "tasks" / f"{name}.yml").read_text()))


def operations(stage: list[RoleCall], role: str = "") -> dict[str, list[Obj]]:
    """By host and in order, for one role or all. Each has a `path`, and `content`, `remove`, `touch` or `mode`."""
    found = defaultdict(list)
    for work in (each for each in stage if role in ("", each.role)):
        for task in _tasks(work.role, work.tasks_from):
            for host, server in work.servers.items():
                if operation := _operation(work.role, task, server):
                    found[host].append(operation)
    return dict(found)


def _operation(role: str, task: Obj, server: Obj) -> Obj | None:
    given = task.get("ansible.builtin.copy") or task.get("ansible.builtin.file")
    if given is None:
        return None
    variables = {f"{role}_server": server}
    values = {key: _JINJA.from_string(value).render(variables) for key, value in given.items()}
    modes = {key: value for key, value in values.items() if key.endswith("mode")}
    if "dest" in values:
        return {
            "path": values["dest"] + (values["src"] if values["dest"].endswith("/") else ""),
            "content": values.get("content") or (ROLES / role / "files" / values["src"]).read_text(),
            **modes,
        }
    return {"path": values["path"], **(modes or {{"absent": "remove", "file": "touch"}[values["state"]]: True})}
