"""Asks the API, by dry run, what the plan would change. That also validates every object."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from .._common.errors import FORBIDDEN, ApiError, DnsError
from .._kube.api import Api
from .._kube.defaults import as_stored_over
from .._kube.marks import is_marked
from .._kube.nodes import Node
from .._kube.objects import Ref
from .._plan.plan import Difference, Plan


def dry_run_plan(
    api: Api, plan: Plan, refs: Iterable[Ref], nodes: Sequence[Node], only_looks: bool = False
) -> list[Difference]:
    """A run that `only_looks` may lack the right to a dry run, and then works out itself what the API would store."""
    differences = []
    for ref in refs:
        try:
            before, after = api.update(ref, functools.partial(plan.converged, ref, nodes=nodes), dry_run=True)
        except ApiError as error:
            if error.status in (400, 422):
                remedy = "Correct the variable or the patch that sets this; nothing was changed."
                raise DnsError(error.cause, remedy) from error
            if not (only_looks and error.status == FORBIDDEN and "cannot" in error.cause):
                raise
            before = api.get(ref)
            after = as_stored_over(plan.converged(ref, before, nodes), before)
        if plan.desired(ref) is None and not is_marked(before):
            continue
        difference = Difference(
            ref, before and plan.comparable(before), plan.desired(ref) and after and plan.comparable(after)
        )
        if difference.before != difference.after:
            differences.append(difference)
    return differences
