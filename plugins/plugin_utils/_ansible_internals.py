"""The calls into Ansible that it does not document. tests/unit/roles/test_plays.py fails if a release changes one."""

from __future__ import annotations

from typing import Any


def variables_of(host: str, task: Any) -> dict[str, Any]:
    """With those of the play and the role, which hostvars lacks.

    The documented way is a task on each host, whose workers would make a run with 300 agents miss its target.
    """
    play = task.get_play()
    manager = play.get_variable_manager()
    return dict(manager.get_vars(play=play, host=manager._inventory.get_host(host), task=task))
