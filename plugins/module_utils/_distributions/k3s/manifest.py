"""The objects of our manifest: the template, then k3s's later changes, the operator's, and then the variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._common.errors import DnsError
from ..._corefile.model import Directive
from ..._corefile.reading import named_anywhere
from ..._corefile.served import Corefile
from ..._kube import names
from ..._kube.merge import put, value_at
from ..._kube.objects import Obj, Ref
from ..._kube.pods import image_of, version_of
from ..._observe.observation import Network
from ..._plan.additions import budget_if_needed
from ..._plan.availability import with_defaults
from ..._plan.corefile import edit_corefile
from ..._plan.corefile_checks import refuse_unworkable
from ..._plan.count import Count, plan_count
from ..._plan.inputs import PlanInput, Templates
from ..._plan.memory import Fitting
from ..._plan.patches import refuse_unknown_targets
from ..._plan.per_node import plan_daemon_set
from ..._plan.shape import Objects, Ours, Shape, shape
from ..._settings.corefile_values import dns_name
from ..._settings.settings import Settings
from . import layout
from .carried import RECORD, RECORD_ANNOTATION, Carried, Layers
from .later_edits import limit_set_by_hand

_ONCE_PER_BLOCK = {"hosts": "cluster_dns_static_hosts", "kubernetes": "cluster_dns_corefile"}


class Built(NamedTuple):
    # In the order in which they are safe to apply.
    objects: list[Obj]
    count_owner: Count
    notes: list[str]


def render_add_on(templates: Templates, network: Network, image: str) -> dict[Ref, Obj]:
    """k3s's add-on, as this release of the collection knows it."""
    return templates.render(
        layout.TEMPLATE,
        domain=dns_name(network.domain, "The cluster's domain"),
        cluster_ip=network.addresses[0],
        cluster_ips=network.addresses,
        ip_family_policy=network.family_policy,
        image=image,
    )


def render_template(templates: Templates, network: Network, image: str) -> dict[Ref, Obj]:
    return with_defaults(render_add_on(templates, network, image))


def shape_manifest(
    settings: Settings,
    base: Objects,
    carried: Carried,
    network: Network,
    same_node_routing: bool,
    fitting: Callable[[str], Fitting] = lambda _corefile: Fitting(),
) -> Shape:
    refuse_unknown_targets(settings.patches, (*names.MANAGED, *names.EXTRAS))
    refuse_unworkable(settings, network.addresses)

    def edit_config(config: Obj, _pod_spec: Obj) -> Obj:
        version = version_of(image_of(base[names.DEPLOYMENT]))
        return put(
            config, names.COREFILE_PATH, edit_corefile(config["data"]["Corefile"], settings, network.domain, version)
        )

    return shape(base, carried.over, Ours(settings, same_node_routing, edit_config, fitting))


def build_objects(given: PlanInput, template: Objects, layers: Layers, network: Network) -> Built:
    base, carried, record = layers.base(template), layers.carried, layers.record()
    given = replace(given, settings=carried.under(given.settings))
    by_hand = limit_set_by_hand(given.seen) if given.settings.keep_existing else 0
    fitting = partial(Fitting.of, given.seen, raised_by_hand=by_hand)
    shaped = shape_manifest(given.settings, base, carried, network, given.same_node_routing, fitting).checked()
    if not given.settings.corefile:
        _refuse_repeated_plugins(given.seen.data(layout.CUSTOM_CONFIG), shaped.corefile)
    *others, deployment = shaped.objects.values()
    pod = deployment["spec"]["template"]
    count = plan_count(given, pod)
    deployment = put(deployment, ["spec", "strategy"], count.strategy.as_spec())
    deployment = put(deployment, ["metadata", "annotations", RECORD_ANNOTATION], RECORD.name if record else None)
    objects = [*record, *others, *budget_if_needed(given, pod), deployment]
    if given.settings.mode == "per_node":
        objects.append(plan_daemon_set(given, deployment, shaped.lameduck))
    # An older reader would lower a raised limit.
    version = names.RECORD_FORMAT if value_at(deployment, names.RAISED_LIMIT) else layers.format
    return Built(with_format(objects, version), count, shaped.notes)


def with_format(objects: list[Obj], version: str) -> list[Obj]:
    return [put(obj, ["metadata", "annotations", names.FORMAT_ANNOTATION], version) for obj in objects]


def _refuse_repeated_plugins(custom_config: Mapping[str, str], corefile: str) -> None:
    main = Corefile.read(corefile).block_for(".") or Directive()
    for key, text in custom_config.items():
        for plugin, variable in _ONCE_PER_BLOCK.items():
            if (
                key.endswith(".override")
                and named_anywhere(text, plugin)
                and main.find(plugin)
                and ".override" in str(main)
            ):
                raise DnsError(
                    f"{key} in the ConfigMap coredns-custom has a {plugin} block, but CoreDNS allows one in a server "
                    f"block and the main one has it already: no pod would start.",
                    f"Use {variable} instead.",
                )
