"""The phases of site.yml and restore.yml, in their order.

A change goes live through the API, and reaches the servers' disks only once real queries have borne it out.
"""

from __future__ import annotations

from . import changing
from .phases import END, STOP, ServerWork, Work

_UNPERSISTED = "Any part of the change that was applied is still live, and no server has its files."
_UNVERIFIED = f"{_UNPERSISTED} It is not verified; the next run keeps it or undoes it."
_NOT_UNDONE = f"It could not be undone. {_UNPERSISTED} Correct the variables and run again, which replaces it."
_UNSETTLED = "The change is live and verified, but was not seen to settle. Run again to finish it."
_UNDONE = "Nothing of the change is live, but the servers may have its skip files. Run again, which removes them."
_LOCKED = "The undo has ended, but the lock could not be released. It lapses by itself."
_FILES_DIFFER = (
    "Not every server could do its part: {}. The change is live and verified, but the servers' files may differ now, "
    "and a server with other files can undo it at its next start. Mend that, and run again before any server restarts."
)
_FILES_LEFT = (
    "Not every server's files could be put back: {}. A file of this run may be left on any server. Mend that and run "
    "again."
)

PHASES: dict[str, Work | ServerWork] = {
    "plan": Work("Plan", changing.plan, "examine", after="again"),
    # From here a run may go to its end, to the preview or to the restart instead.
    "examine": Work("Examine what the nodes have found", changing.examine, "canary", after="probe"),
    "canary": Work("Try the change on a canary pod", changing.try_canary, "mask"),
    "mask": ServerWork(lambda plan: plan.files.before, "apply", on_failure="undo"),
    "apply": Work("Apply the change and wait for the rollout", changing.apply, "keep", "undo", left_behind=_UNVERIFIED),
    "keep": Work(
        "Keep the change if the queries bear it out",
        changing.keep,
        "persist",
        on_failure="undo",
        after="probe",
        left_behind=_UNVERIFIED,
    ),
    "persist": ServerWork(lambda plan: plan.files.after, "settle", on_failure="look", failure=_FILES_DIFFER),
    "settle": Work("Wait until the change has settled", changing.settle, END, "unsettled", left_behind=_UNSETTLED),
    # A change that is verified stays, whatever fails after that.
    "unsettled": Work("See where DNS runs", changing.leave_unsettled, END, left_behind=_UNSETTLED),
    "look": Work("See where DNS runs", changing.look, END),
    # One that has failed before is undone.
    "undo": Work("Return to the last good state", changing.undo, "undone", "stuck", left_behind=_NOT_UNDONE),
    "undone": Work("Ask from pods after the undo", changing.look_after_undo, "unmask", "unmask", left_behind=_UNDONE),
    "unmask": ServerWork(lambda plan: plan.files.undo, "release", "release", failure=_FILES_LEFT, persists=True),
    "release": Work("Release the lock", changing.clear_up, END, END, after="probe", left_behind=_LOCKED),
    # While objects of the change are left, the masks keep the distribution from applying its own over them.
    "stuck": Work("Ask from pods after the undo", changing.leave_stuck, "release", "release", left_behind=_NOT_UNDONE),
    # In check mode the roles only show their work. One may fail there for want of what another would have made.
    "preview": ServerWork(changing.previewed_calls, END, END, failure="", persists=True),
    # A restore needs the add-on's manifest, which a server may write only when it starts.
    "restart": ServerWork(lambda plan: plan.files.restart, "plan", on_failure=STOP),
}
