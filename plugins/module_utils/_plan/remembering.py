"""What a run's variables have to do with the stored ones: which it has forgotten, and which it takes from there."""

from __future__ import annotations

import json
from collections.abc import Sequence

from .._common.errors import DnsError, Problem
from .._common.text import listing, shortened
from .._common.yaml_io import dump_inline
from .._kube.objects import Obj
from .._observe.revisions import Revision
from .._settings.settings import GUARDED, PREFIX, PREVIOUS, SHAPING, Settings, with_variables

_MOST_CHARACTERS = 2000


def in_force(revision: Revision) -> Obj:
    """Its guarded variables that are not empty. One that was withheld is None."""
    then = with_variables(Settings(), revision.variables)
    return {name: revision.variables.get(name) for name in GUARDED if then.sets(name) or name in revision.withheld}


def forgotten(last: Obj, settings: Settings) -> Obj:
    return {name: value for name, value in last.items() if name not in settings.given}


def forgotten_problem(variables: Obj, latest: Revision | None) -> Problem:
    """Without a revision, the values are those that the cluster's objects show."""
    source = f"in revision {latest.number}" if latest else "in an earlier run, as the cluster's objects show"
    values = "; ".join(f"{PREFIX}{name} was {_shown(value)}" for name, value in variables.items())
    emptied = " ".join(f"-e {PREFIX}{name}=" for name in variables)
    return Problem(
        f"These variables were in force {source}, and are not defined now: {values}.",
        f"Define them again. To take away what they set, give each an empty value once: {emptied}",
    )


def _shown(value: object) -> str:
    if value is None:
        return "not stored, since it holds a credential"
    # YAML would fold a text of several lines, which then cannot be copied.
    text = json.dumps(value) if "\\n" in json.dumps(value) else dump_inline([value])[1:-1]
    return shortened(text, _MOST_CHARACTERS)


def find_revision(revisions: Sequence[Revision], wanted: int | str) -> Revision:
    """The previous one is the last with other variables, since a repair repeats those of the revision before it."""
    if wanted == PREVIOUS:
        found = [each for each in revisions if _meaning(each) != _meaning(revisions[-1])]
    else:
        found = [each for each in revisions if each.number == wanted]
    if not found:
        kept = ", ".join(str(each.number) for each in revisions) or "none"
        missing = "no earlier revision has other variables" if wanted == PREVIOUS else "there is no such revision"
        raise DnsError(
            f"{PREFIX}revision is {wanted}, but {missing}. The cluster has these revisions: {kept}.",
            "status.yml shows them, and restore.yml gives DNS back to the distribution.",
        )
    return found[-1]


def _meaning(revision: Revision) -> tuple[Settings, list[str]]:
    shaping = {name: value for name, value in revision.variables.items() if name in SHAPING}
    return with_variables(Settings(), shaping), revision.withheld


def variables_to_return_to(revision: Revision, settings: Settings) -> Obj:
    """The names that are expected now may be the very ones that the revision lacks, so its own take their place."""
    if lacking := [PREFIX + name for name in revision.withheld if not settings.sets(name)]:
        raise DnsError(
            f"Revision {revision.number} lacks {listing(lacking)}, which held a credential and was not stored.",
            "Give that beside cluster_dns_revision.",
        )
    replaced = {*SHAPING, "expect"}.difference(revision.withheld)
    return revision.variables | {name: value for name, value in settings.given.items() if name not in replaced}
