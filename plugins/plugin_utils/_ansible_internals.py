"""The calls into Ansible that it does not document. tests/unit/roles/test_plays.py fails if a release changes one."""

from __future__ import annotations

from typing import Any

from ansible.constants import MAGIC_VARIABLE_MAPPING

# Ansible fails every task on a host for which it cannot evaluate one of these.
CONNECTION_VARIABLES = [name for names in MAGIC_VARIABLE_MAPPING.values() for name in names]


def variables_of(host: str, task: Any) -> dict[str, Any]:
    """With those of the play and the role, which hostvars lacks.

    The documented way is a task on each host, whose workers would make a run with 300 agents miss its target.
    """
    play = task.get_play()
    manager = play.get_variable_manager()
    return dict(manager.get_vars(play=play, host=manager._inventory.get_host(host), task=task))


def inventory_variables_of(host: str, task_vars: dict[str, Any]) -> dict[str, Any]:
    """Not templated, so that a host that is none of ours fails nothing."""
    return dict(task_vars["hostvars"].raw_get(host))


def strategy_of(task: Any) -> str:
    """Under one that lets hosts run ahead, the phases of a change would overlap. No variable names it."""
    return str(task.get_play().strategy)
