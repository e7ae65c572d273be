"""Asks the API, by dry run, what the plan would change. That also validates every object."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from .._common.errors import ApiError, DnsError
from .._kube.api import Api
from .._kube.marks import is_marked
from .._kube.nodes import Node
from .._kube.objects import Ref
from .._plan.plan import Difference, Plan


def dry_run_plan(api: Api, plan: Plan, refs: Iterable[Ref], nodes: Sequence[Node]) -> list[Difference]:
    differences = []
    for ref in refs:
        try:
            before, after = api.update(ref, functools.partial(plan.converged, ref, nodes=nodes), dry_run=True)
        except ApiError as error:
            if error.status not in (400, 422):
                raise
            raise DnsError(
                error.cause, "Correct the variable or the patch that sets this; nothing was changed."
            ) from error
        if plan.desired(ref) is None and not is_marked(before):
            continue
        difference = Difference(
            ref, before and plan.comparable(before), plan.desired(ref) and after and plan.comparable(after)
        )
        if difference.before != difference.after:
            differences.append(difference)
    return differences
