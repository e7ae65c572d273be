"""The edit of a Corefile that stays its installer's."""

from __future__ import annotations

import contextlib
import difflib

from .._common.errors import DnsError
from .._common.text import change_list
from .._corefile.patching import patched
from .._kube.edits import changes_of, is_applied_over, is_held, last_applied, original, statement
from .._kube.merge import put, value_at
from .._kube.names import COREFILE_PATH
from .._kube.objects import Obj
from .._kube.pods import dns_container, version_of
from .._observe.controllers import reconciler_of, refuse_controlled
from .._observe.observation import live_network
from .corefile import edit_corefile
from .corefile_checks import refuse_unworkable
from .inputs import PlanInput


def original_config(live: Obj) -> Obj:
    """Without our edit, but with all that an operator or the installer has changed since."""
    base, text, change = original(live), value_at(live, COREFILE_PATH), _our_edit(live)
    is_installers = text == value_at(last_applied(live), COREFILE_PATH) or (
        is_applied_over(live, COREFILE_PATH) and not is_held(live)
    )
    if change is None or text == change["is"] or is_installers:
        return base
    theirs = patched(text, change["is"], change["was"])
    return put(base, COREFILE_PATH, patched(theirs, change["was"], statement(live, change) or change["was"]))


def edit_config(given: PlanInput, base: Obj, pod_spec: Obj) -> Obj:
    settings, network, text = given.settings, live_network(given.seen), value_at(base, COREFILE_PATH)
    version = version_of(dns_container(pod_spec)["image"])
    if settings.sets_corefile:
        refuse_controlled([base], helm_is_served=True)
        refuse_unworkable(settings, network.addresses)
        return put(base, COREFILE_PATH, edit_corefile(text, settings, network.domain, version, network.port))
    # The default lameduck is never the reason to stop a run.
    fits = pod_spec.get("terminationGracePeriodSeconds", 30) > settings.lameduck_seconds
    with contextlib.suppress(DnsError):
        if fits and not (base.get("immutable") or reconciler_of(base)):
            return put(base, COREFILE_PATH, edit_corefile(text, settings, network.domain, version, network.port))
    return base


def kept_out(live: Obj | None) -> str:
    """The lines by which the installer has tried to change a Corefile that is held."""
    change = _our_edit(live)
    if not (live and change and (stated := statement(live, change))):
        return ""
    before, after = ([" ".join(line.split()) for line in text.splitlines()] for text in (change["was"], stated))
    lines = [line for line in difflib.ndiff(before, after) if line[0] in "+-" and line[1:].strip()]
    return change_list(lines)


def _our_edit(live: Obj | None) -> Obj | None:
    return next((each for each in changes_of(live) if each["path"] == COREFILE_PATH), None)
