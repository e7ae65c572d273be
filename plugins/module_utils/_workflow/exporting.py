"""The one phase of an export: it makes the plan of a run, for the installer's own source."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from .._common.errors import DnsError
from .._common.text import change_list, listing, note_if, sentences, warn_if
from .._distributions.exports.formats import export
from .._distributions.exports.record import RECORD_FILE, read_record, record_text
from .._distributions.exports.source import HEADER, Source
from .._plan.preview import essentials, headline
from .._settings.credentials import holds_credential
from .._settings.settings import GUARDED, PREFIX, Settings
from .phases import END, ServerWork, Step, Work
from .planning import check_variables, locate_dns, observe_situation, plan_input, plan_with_dry_run
from .state import Export

_MADE_WITH = "# Made with: "
_UNTRIED = "No canary has tried them, and nothing takes them back if they fail. Run audit.yml once they are applied."
_CREDENTIAL = "The files seem to hold a credential. Move it into a Secret before you commit them."
_HELD = (
    "The admission policies of an earlier run would hold back a part of them. First run site.yml with "
    "cluster_dns_hold: false, which removes those."
)


def write_down(step: Step) -> None:
    step.recall(or_latest=True)
    api, request = step.api, step.request
    directory, situation = Path(request.settings.render_dir).expanduser().absolute(), observe_situation(api, request)
    earlier = read_record(_text_of(directory / RECORD_FILE), directory / RECORD_FILE)
    situation = replace(situation, seen=replace(situation.seen, exported=earlier))
    plan, differences = plan_with_dry_run(api, request, situation)
    if forgotten := check_variables(api, request, situation, plan)[0]:
        raise DnsError(*forgotten)
    source = Source(plan_input(api, request, situation), plan, api.get)
    files, steps = export(situation.distribution.export_format, source)
    changes, main = essentials(differences), next(iter(files))
    files[RECORD_FILE] = record_text(source)
    if files[main].startswith(HEADER):
        _refuse_forgotten(directory / main, request.settings)
        used = " ".join(PREFIX + name for name in GUARDED if request.settings.sets(name))
        files[main] = files[main].replace(HEADER, HEADER + "".join(note_if(used, f"{_MADE_WITH}{used}\n")), 1)
    gone = listing(str(each.ref) for each in changes if each.after is None and each.ref not in source.added)
    verb = "would be" if request.check_mode else "are"
    summary = [
        f"The files {verb} in {directory}: {listing(name for name in files if files[name])}.",
        sentences(headline(plan, changes, False, []), _UNTRIED) if changes else "The cluster has all of it already.",
        *steps,
        *note_if(gone, f"The plan no longer has {gone}. Delete that, unless your tool prunes it."),
    ]
    step.state.run = run = Export(**vars(locate_dns(api, request, situation)), files=files, summary=summary)
    left = source.left_out()
    run.notes += [
        *warn_if(left, f"The files cannot carry: {change_list(left)}. Set that in the installer's source by hand."),
        *warn_if(changes and situation.seen.policies, _HELD),
        *warn_if(holds_credential(plan.wanted), _CREDENTIAL),
        *plan.notes,
    ]


def _text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""


def _refuse_forgotten(earlier: Path, settings: Settings) -> None:
    """No revision knows of an export, so its main file names the guarded variables that it was made with."""
    used = " ".join(re.findall(f"^{_MADE_WITH}(.*)", _text_of(earlier), re.MULTILINE)).split()
    if missing := [each for each in used if each.removeprefix(PREFIX) not in settings.given and not settings.revision]:
        raise DnsError(
            f"{earlier} was made with variables that are not defined now: {listing(missing)}.",
            "Define them again. To go on without one, give it an empty value once.",
        )


PHASES: dict[str, Work | ServerWork] = {"plan": Work("Plan", write_down, END, after="again")}
