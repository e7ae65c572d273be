"""Takes an exported edit out of an object, into which the installer has rendered it in its own way."""

from __future__ import annotations

from .._corefile.model import directives_in, parse
from .._corefile.patching import patched
from .._corefile.reading import named_anywhere
from .._corefile.served import spelt_alike
from .._kube import names
from .._kube.edits import taken_back
from .._kube.merge import Edit, put, value_at
from .._kube.objects import Obj

# kubespray keeps the entries of the hosts plugin in a file of their own.
_HOSTS_PATH = ["data", "hosts"]


def without_edit(obj: Obj, edit: Edit) -> Obj:
    """The object stays as it is if it lacks the edit."""
    if edit.path != names.COREFILE_PATH:
        return taken_back(obj, [edit])
    corefile = parse(patched(value_at(obj, edit.path), edit.now, edit.was))
    # A chart respells a block's keys, and kubespray gives it another body.
    added = _block_keys(edit.now) - _block_keys(edit.was)
    for block in [each for each in corefile.body if tuple(spelt_alike(each)) in added]:
        corefile.remove(block)
    if hosts := value_at(obj, _HOSTS_PATH):
        entries = _host_entries(edit.now) - _host_entries(edit.was)
        kept = (line for line in hosts.splitlines(keepends=True) if tuple(line.split()) not in entries)
        obj = put(obj, _HOSTS_PATH, "".join(kept))
    return put(obj, edit.path, str(corefile))


def _block_keys(corefile: str) -> set[tuple[str, ...]]:
    return {tuple(spelt_alike(each)) for each in directives_in(corefile)}


def _host_entries(corefile: str) -> set[tuple[str, ...]]:
    return {tuple(entry.words) for hosts in named_anywhere(corefile, "hosts") for entry in hosts.body}
