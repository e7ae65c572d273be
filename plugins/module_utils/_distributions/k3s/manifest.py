"""The objects of our manifest: the template, then the operator's changes, and then the variables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..._common.errors import DnsError
from ..._common.text import checksum
from ..._corefile.model import Directive
from ..._corefile.reading import lameduck_seconds, named_anywhere
from ..._corefile.served import Corefile
from ..._kube import names
from ..._kube.merge import merge, put, value_at
from ..._kube.objects import Obj, Ref, pod_spec_of
from ..._kube.pods import image_of, version_of
from ..._observe.observation import Network
from ..._plan.additions import budget_if_needed, with_routing
from ..._plan.corefile import edit_corefile
from ..._plan.corefile_checks import refuse_unworkable
from ..._plan.count import Count, plan_count
from ..._plan.inputs import PlanInput, Templates
from ..._plan.patches import apply_patches, refuse_unknown_targets
from ..._plan.per_node import plan_daemon_set
from ..._plan.pod_checks import refuse_unworkable_pod
from ..._plan.pod_template import pod_variables
from ..._settings.corefile_values import dns_name
from ..._settings.settings import Settings
from . import layout
from .carried import RECORD, RECORD_ANNOTATION, Carried

_RESOURCES = (*names.CONTAINER_PATH, "resources")
_ONCE_PER_BLOCK = {"hosts": "cluster_dns_static_hosts", "kubernetes": "cluster_dns_corefile"}


def render_template(templates: Templates, network: Network, image: str) -> dict[Ref, Obj]:
    return templates.render(
        layout.TEMPLATE,
        domain=dns_name(network.domain, "The cluster's domain"),
        cluster_ip=network.addresses[0],
        cluster_ips=network.addresses,
        ip_family_policy=network.family_policy,
        image=image,
    )


def shape(settings: Settings, base: Mapping[Ref, Obj], domain: str, same_node_routing: bool) -> dict[Ref, Obj]:
    """The six objects with the variables merged over them."""
    version = version_of(image_of(base[names.DEPLOYMENT]))
    corefile = edit_corefile(base[names.CONFIG_MAP]["data"]["Corefile"], settings, domain, version)
    pod = pod_spec_of(base[names.DEPLOYMENT])
    pod = merge(pod, pod_variables(settings, pod, set_node_loss="node_loss_toleration_seconds" in settings.explicit))
    deployment = put(put(base[names.DEPLOYMENT], names.POD_PATH, pod), names.COREFILE_CHECKSUM, checksum(corefile))
    # An empty section would stand in the file.
    resources = {section: amounts for section, amounts in (value_at(deployment, _RESOURCES) or {}).items() if amounts}
    service = base[names.SERVICE]
    objects = {
        **base,
        names.CONFIG_MAP: put(base[names.CONFIG_MAP], ["data", "Corefile"], corefile),
        names.SERVICE: with_routing(service, same_node_routing and "trafficDistribution" not in service["spec"]),
        names.DEPLOYMENT: put(deployment, _RESOURCES, resources),
    }
    return {ref: apply_patches(obj, settings.patches) for ref, obj in objects.items()}


def build_objects(
    given: PlanInput, base: dict[Ref, Obj], carried: Carried, network: Network
) -> tuple[list[Obj], Count]:
    """The objects in the order in which they are safe to apply, and who owns the count."""
    given = replace(given, settings=carried.under(given.settings))
    settings, seen = given.settings, given.seen
    refuse_unknown_targets(settings.patches, (*names.MANAGED, *names.EXTRAS))
    refuse_unworkable(settings, network.addresses)
    shaped = shape(settings, carried.over(base), network.domain, given.same_node_routing)
    corefile, deployment = shaped[names.CONFIG_MAP]["data"]["Corefile"], shaped.pop(names.DEPLOYMENT)
    if not settings.corefile:
        _refuse_repeated_plugins(seen.data(layout.CUSTOM_CONFIG), corefile)
    template = deployment["spec"]["template"]
    refuse_unworkable_pod(template["spec"], lameduck_seconds(corefile))

    per_node = settings.mode == "per_node"
    count = plan_count(given, template)
    deployment = put(deployment, ["spec", "strategy"], count.strategy.as_spec())
    deployment = put(deployment, ["metadata", "annotations", RECORD_ANNOTATION], RECORD.name if carried else None)
    objects = [*[carried.record()] * bool(carried), *shaped.values(), *budget_if_needed(given, template), deployment]
    if per_node:
        objects.append(plan_daemon_set(given, deployment, lameduck_seconds(corefile)))
    mark = ["metadata", "annotations", names.FORMAT_ANNOTATION]
    return [put(obj, mark, names.CARRYING_FORMAT if carried else names.FORMAT) for obj in objects], count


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
