"""The settings of kubespray and kOps under their own names, and our manifest for k3s."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._common.text import listing, note_if
from ..._common.yaml_io import dump_documents, dump_inline, dump_variables
from ..._corefile.model import Directive
from ..._corefile.relay import LOOPBACK, catch_all
from ..._corefile.served import Corefile
from ..._kube import names
from ..._kube.edits import COUNT_PATH
from ..._kube.merge import FieldPath, value_at
from ..._kube.objects import Obj, ref_of
from ..._kube.pods import split_image
from ..._settings.settings import COREFILE_PARTS, PREFIX
from .chart_servers import as_text
from .source import HEADER, Exported, Source, as_file

_KUBESPRAY_TOLERATION = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
_KUBESPRAY_FORWARD = ("prefer_udp", "max_concurrent 1000")
# What kubespray's template has in the main block, or has a variable of its own for.
_KUBESPRAY_PLUGINS = (
    *("cache", "errors", "health", "hosts", "k8s_external", "kubernetes", "loadbalance", "loop", "prometheus"),
    *("ready", "reload", "rewrite"),
)


def _resources(source: Source, **fields: str) -> dict[str, FieldPath]:
    return {name: [*source.container, "resources", *field.split(".")] for name, field in fields.items()}


def export_kops(source: Source) -> Exported:
    fields = _resources(source, cpuRequest="requests.cpu", memoryRequest="requests.memory", memoryLimit="limits.memory")
    fields |= {
        "coreDNSImage": [*source.container, "image"],
        "tolerations": names.TOLERATIONS_PATH,
        "affinity": [*names.POD_PATH, "affinity"],
        "podAnnotations": ["spec", "template", "metadata", "annotations"],
    }
    values = source.take_stated(source.deployment, fields)
    # With a whole Corefile, kOps's own no longer follows its upgrades. So a default alone is no reason for one.
    if source.given.settings.sets_corefile:
        values["externalCoreFile"] = source.take(source.config, names.COREFILE_PATH)
    step = "Merge kops.yaml into the cluster spec, and update the cluster."
    return source.with_added({"kops.yaml": as_file({"spec": {"kubeDNS": values}})}, step)


def export_kubespray(source: Source) -> Exported:
    fields = _resources(
        source,
        dns_cpu_requests="requests.cpu",
        dns_memory_requests="requests.memory",
        dns_cpu_limit="limits.cpu",
        dns_memory_limit="limits.memory",
    )
    fields |= {
        "coredns_affinity": [*names.POD_PATH, "affinity"],
        "coredns_deployment_nodeselector": [*names.POD_PATH, "nodeSelector"],
        "coredns_image_repo": [*source.container, "image"],
        "dns_extra_tolerations": names.TOLERATIONS_PATH,
    }
    fields |= {} if source.plan.serving != source.deployment else {"coredns_replicas": COUNT_PATH}
    values = source.take_stated(source.deployment, fields)
    if "coredns_image_repo" in values:
        values["coredns_image_repo"], values["coredns_image_tag"] = split_image(values["coredns_image_repo"])
    if "coredns_deployment_nodeselector" in values:
        # Its template puts this text below "nodeSelector:" as it is, and indents only the first line.
        values["coredns_deployment_nodeselector"] = dump_inline(values["coredns_deployment_nodeselector"])
    values["dns_extra_tolerations"] = [
        each for each in values["dns_extra_tolerations"] if each != _KUBESPRAY_TOLERATION
    ]
    of_corefile, steps = _kubespray_corefile(source)
    text = HEADER + dump_variables(values | of_corefile)
    step = "Put kubespray.yml into group_vars/k8s_cluster. Each of its variables takes the place of yours of that name."
    return source.with_added({"kubespray.yml": text}, step, *steps)


def _kubespray_corefile(source: Source) -> tuple[Obj, list[str]]:
    """Each variable is made from the planned Corefile, so it also has what the user's of that name sets now."""
    settings, corefile = source.given.settings, Corefile.read(source.plan.corefile, source.plan.network.port)
    main, used = corefile.block_for(".") or Directive(), [name for name in COREFILE_PARTS if getattr(settings, name)]
    # Its template has no place for a block of another shape, nor for a forward to one.
    is_plain = not settings.corefile and f"bind {LOOPBACK}" not in source.plan.corefile
    carriers = {name: dict(_kubespray_variables(source, corefile, main, name)) if is_plain else {} for name in used}
    left = [PREFIX + name for name in used if not carriers[name]] + note_if(settings.corefile, f"{PREFIX}corefile")
    if used and not left:
        source.take(source.config, names.COREFILE_PATH)
    values = {name: value for each in carriers.values() for name, value in each.items()}
    upstreams = "Its upstream_dns_servers would also change the nodes' own resolvers, so that is left to you."
    return values, [
        *note_if(left, f"kubespray has no variable for {listing(left)} as you have set them."),
        *note_if(settings.upstreams, upstreams),
        *note_if("coredns_external_zones" in values, "kubespray's block for a zone logs every query."),
    ]


def _kubespray_variables(source: Source, corefile: Corefile, main: Directive, part: str) -> Iterator[tuple[str, Any]]:
    def lines(block: Directive, plugin: str) -> list[Directive]:
        return [each for each in block.body if each.name == plugin]

    forward = catch_all(main) or Directive()
    others = [each for each in main.body if each.name not in _KUBESPRAY_PLUGINS and each is not forward]
    stubs = [(each, catch_all(each)) for each in corefile.served_blocks if each is not main]
    if part == "stub_zones" and all(to and "tls://" not in to.head for _block, to in stubs):
        yield "coredns_external_zones", [_external_zone(block, to) for block, to in stubs if to]
    elif part == "static_hosts":
        inline = [each for block in corefile.served_blocks for hosts in lines(block, "hosts") for each in hosts.body]
        theirs = value_at(source.wanted[source.config], ["data", "hosts"]) or ""
        entries = [*theirs.splitlines(), *(each.head for each in inline if {".", ":"} & set(each.name))]
        yield from [("dns_etchosts", "\n".join(dict.fromkeys(entries)))] if entries else []
    elif part == "rewrites":
        yield "coredns_rewrite_block", as_text(lines(main, "rewrite"))
    elif part == "cache":
        yield "coredns_default_zone_cache_block", as_text(lines(main, "cache"))
    elif part == "forward":
        added = (each for each in forward.body if each.head not in _KUBESPRAY_FORWARD)
        options = {each.name: " ".join(each.words[1:]) for each in added}
        yield "dns_upstream_forward_extra_opts", options
    # Its block for a zone has no place for a template.
    if others and (part in ("static_hosts", "log_queries", "corefile_lines") or (part == "block_aaaa" and not stubs)):
        yield "coredns_additional_configs", as_text(others)


def _external_zone(block: Directive, forward: Directive) -> Obj:
    rules = [each.head.removeprefix("rewrite ") for each in block.body if each.name == "rewrite" and not each.body]
    seconds = [word for word in (block.find("cache") or Directive()).words if word.isdigit()]
    optional = {"rewrite": rules, "cache": "".join(seconds[:1])}
    return {"zones": block.words, "nameservers": forward.words[2:]} | {
        key: each for key, each in optional.items() if each
    }


def export_k3s(source: Source) -> Exported:
    """The very files that a run writes on the servers."""
    plan = source.plan
    objects = [obj for obj in plan.wanted if ref_of(obj) not in (*source.added, *source.wanted)]
    skip = Path(source.given.templates.roles_dir, "k3s_addon/files/coredns.yaml.skip").read_text()
    files = {"coredns-ha.yaml": names.FILE_HEADER + dump_documents(objects), "coredns.yaml.skip": skip}
    step = (
        "Both belong into the manifests directory of every server. While k3s's own add-on runs, only site.yml can "
        "put them there without a gap in DNS."
    )
    return source.with_added(files, step)
