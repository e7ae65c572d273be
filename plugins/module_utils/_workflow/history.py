"""A run's dealings with the revisions: it takes its variables from one, and adds the next."""

from __future__ import annotations

from .._change.records import save_record
from .._common.clock import timestamp
from .._common.release import VERSION
from .._kube.api import Api
from .._kube.marks import delete_if
from .._kube.objects import Obj, ref_of
from .._observe.revisions import MOST_REVISIONS, Revision, find_revisions, read_revisions
from .._plan.remembering import find_revision, variables_to_return_to
from .._settings.credentials import holds_credential
from .._settings.settings import PREFIX, SHAPING, Settings


def recall(api: Api, settings: Settings, or_latest: bool) -> tuple[Obj, str]:
    """The variables to use in place of the run's own, and a sentence that says so. That is empty if there are none."""
    if settings.revision:
        revision = find_revision(read_revisions(api), settings.revision)
        note = f"These are the variables of revision {revision.number}. A run without {PREFIX}revision uses your own."
        return variables_to_return_to(revision, settings), note
    if or_latest and settings.given.keys().isdisjoint(SHAPING) and (revisions := read_revisions(api)):
        note = f"No variable shapes DNS in this run, so those of revision {revisions[-1].number} are used."
        return revisions[-1].variables | settings.given, note
    return {}, ""


def store(api: Api, settings: Settings, operator: str, summary: str) -> int:
    """Returns the new revision's number."""
    earlier = read_revisions(api)
    withheld = [name for name, value in settings.given.items() if holds_credential(value)]
    revision = Revision(
        number=earlier[-1].number + 1 if earlier else 1,
        time=timestamp(whole_seconds=True),
        operator=operator,
        collection_version=VERSION,
        summary=summary,
        variables={name: value for name, value in settings.given.items() if name not in withheld},
        withheld=withheld,
    )
    save_record(api, revision.as_stored)
    for each in [*earlier, revision][:-MOST_REVISIONS]:
        delete_if(api, each.ref)
    return revision.number


def forget(api: Api) -> None:
    for each in find_revisions(api):
        delete_if(api, ref_of(each))
