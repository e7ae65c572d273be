"""The edit of a Corefile that stays its installer's."""

from __future__ import annotations

import contextlib

from .._common.errors import DnsError
from .._corefile import relay
from .._corefile.model import directives_in
from .._corefile.served import keys_of, means_the_same
from .._kube.edits import changes_of, corefile_change
from .._kube.merge import put, value_at
from .._kube.names import COREFILE_PATH
from .._kube.objects import Obj, pod_spec_of, ref_of
from .._kube.pods import dns_container, version_of
from .._observe.controllers import reconciler_of
from .._observe.observation import live_network
from .._settings.corefile_values import MOST_COREFILE_BYTES
from .._settings.settings import Settings
from .corefile import edit_corefile
from .corefile_checks import refuse_unworkable
from .inputs import PlanInput

_RELAY_PORTS = {str(relay.BACK_TO_CLUSTER_PORT), str(relay.OUTSIDE_PORT)}


def edit_config(given: PlanInput, base: Obj, pod_spec: Obj) -> Obj:
    settings, network, text = given.settings, live_network(given.seen), value_at(base, COREFILE_PATH)
    version = version_of(dns_container(pod_spec)["image"])

    def edit() -> Obj:
        _refuse_oversized(f"The Corefile in {ref_of(base)}", text, MOST_COREFILE_BYTES)
        wanted = edit_corefile(text, settings, network.domain, version, network.port)
        _refuse_oversized("With the variables, the Corefile", wanted, 2 * MOST_COREFILE_BYTES)
        # A chart lays a Corefile out in its own way.
        return base if settings.corefile and means_the_same(text, wanted) else put(base, COREFILE_PATH, wanted)

    if settings.sets_corefile:
        given.refuse_controlled([base])
        refuse_unworkable(settings, network.addresses)
        return edit()
    # A default is never the reason to stop a run.
    fits = pod_spec.get("terminationGracePeriodSeconds", 30) > settings.lameduck_seconds
    with contextlib.suppress(DnsError):
        if fits and not (base.get("immutable") or (reconciler_of(base) and not given.exporting)):
            return edit()
    return base


def _refuse_oversized(what: str, text: str, most: int) -> None:
    """A run keeps copies of both texts in ConfigMaps, whose limit is 1 MiB."""
    if (size := len(text.encode())) > most:
        raise DnsError(
            f"{what} has {size} bytes, which is over the limit of {most}.", "Move a part into a file that it imports."
        )


def is_safe_to_hold(given: PlanInput, config: Obj) -> bool:
    """Whether our edit works with any pod that the installer may bring along with the same Corefile of its own."""
    change = corefile_change(changes_of(config))
    if change is None or (_sets_image(given.settings) and _may_need_that_image(given.settings)):
        return False
    # Where a flag or a variable gives the installer's port, that can move while a number of ours stays.
    return _ports(change.now) - _RELAY_PORTS <= _ports(change.was) or any(map(str.isdigit, _ports(change.was)))


def _sets_image(settings: Settings) -> bool:
    containers = (each for patch in settings.patches for each in pod_spec_of(patch).get("containers") or [])
    return bool(settings.image) or any("image" in each and each.get("name") == "coredns" for each in containers)


def _may_need_that_image(settings: Settings) -> bool:
    """The other variables write only what every release of CoreDNS reads."""
    zones = (settings.upstreams, *settings.stub_zones.values())
    has_several_names = any(len({each["server_name"] for each in zone if each["tls"]}) > 1 for zone in zones)
    return bool(settings.corefile or settings.corefile_lines or settings.corefile_blocks or has_several_names)


def _ports(corefile: str) -> set[str]:
    return {key.port for block in directives_in(corefile) for key in keys_of(block)}
