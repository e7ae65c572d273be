"""Shows by dry run that a policy holds, before a run says so."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from .._common.errors import ApiError, DnsError, Problem
from .._common.text import listing
from .._kube import names
from .._kube.api import Api
from .._kube.marks import delete_if
from .._kube.merge import merge
from .._kube.objects import Ref, annotations_of, name_of, ref_of
from .._kube.progress import Progress
from .._plan.held import policy_name
from .._plan.plan import Plan
from .._plan.policy import TRIAL_ANNOTATION, TRIAL_MANAGER, gives_answer
from .waiting import Waiter

# An API server takes a new policy in within seconds.
EFFECT_SECONDS = 30


def may_write_policies(api: Api, api_version: str) -> bool:
    trial = Ref(names.POLICY_KINDS[0], f"{names.OUR_NAME}-trial", "", api_version).new(spec={})
    try:
        api.create(trial, dry_run=True)
    except ApiError as error:
        # A user who may write policies is told that this one is empty.
        return error.status != 403
    return True


def not_in_effect(api: Api, plan: Plan) -> Problem | None:
    loose = [str(ref) for ref in plan.held if not _holds(api, plan, ref)]
    problem = Problem(
        f"In a dry run of an installer's write, the policy did not hold {listing(loose)}.",
        "Check that the API servers run the admission plugin MutatingAdmissionPolicy, or set cluster_dns_hold: false.",
    )
    return problem if loose else None


def await_effect(api: Api, waiter: Waiter, plan: Plan) -> Problem | None:
    """If the API refuses the installer's write, the policies go, so that no upgrade can fail because of them."""
    with contextlib.suppress(DnsError):
        waiter.lasting(EFFECT_SECONDS).until(
            lambda: Progress(not not_in_effect(api, plan), 0, "it is not in effect yet", EFFECT_SECONDS), "The hold"
        )
        return None
    try:
        return not_in_effect(api, plan)
    except ApiError as error:
        for policy in reversed(plan.policies):
            delete_if(api, ref_of(policy))
        cause = f"A dry run of an installer's write failed, so the policies were removed. {error.cause}"
        return Problem(cause, "Mend that, or set cluster_dns_hold: false.")


def _holds(api: Api, plan: Plan, ref: Ref) -> bool:
    policies = (each for each in plan.policies if each["kind"] == names.POLICY_KINDS[0])
    bindings = (each for each in plan.policies if each["kind"] == names.POLICY_KINDS[1])
    live, policy = api.get(ref), next((each for each in policies if name_of(each) == policy_name(ref)), None)
    if live is None or policy is None or policy_name(ref) not in map(name_of, bindings):
        return False
    # An installer that replaces an object sends no annotations. Without a version, no write of the status conflicts.
    trial = merge(plan.as_installed(live), {"metadata": dict.fromkeys(("annotations", "resourceVersion"))})
    result = api.rehearse_update(TRIAL_MANAGER, trial)
    same = all(_unordered(result.get(part)) == _unordered(live.get(part)) for part in ("spec", "data"))
    return same and gives_answer(policy, annotations_of(result).get(TRIAL_ANNOTATION, "none"))


def _unordered(value: Any) -> Any:
    """A held item goes to the end of the installer's list."""
    if isinstance(value, list):
        return sorted(json.dumps(_unordered(each), sort_keys=True) for each in value)
    return {key: _unordered(each) for key, each in value.items()} if isinstance(value, dict) else value
