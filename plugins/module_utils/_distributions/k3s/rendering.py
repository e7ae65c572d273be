"""Our manifest for a k3s that has not started yet, from the variables alone."""

from __future__ import annotations

from ..._common.errors import DnsError
from ..._common.text import counted, listing, note_if
from ..._common.yaml_io import dump_documents
from ..._kube import names, strategy
from ..._kube.dns_refs import USUAL
from ..._kube.merge import put, value_at
from ..._kube.nodes import HOST_LABEL
from ..._kube.objects import Obj
from ..._kube.pods import version_of
from ..._observe.observation import Network
from ..._plan.additions import budget
from ..._plan.corefile_checks import corefile_notes
from ..._plan.inputs import Templates
from ..._plan.per_node import daemon_set_for
from ..._settings.settings import PREFIX, Settings
from ..base import Rendering
from . import layout
from .carried import Carried
from .manifest import render_add_on, shape_manifest, with_format

_LEAST_REDUNDANT = 2
_HOST_SPREAD = (*names.POD_PATH, "topologySpreadConstraints", {"topologyKey": HOST_LABEL})
_NEED_A_CLUSTER = ("autoscale", "monitoring", "hold")


def render_manifest(settings: Settings, templates: Templates) -> Rendering:
    if not settings.image:
        raise DnsError(
            "With no cluster, nothing tells which CoreDNS image to run.",
            "Set cluster_dns_image, best to the one that your k3s release bundles.",
        )
    addresses = settings.render_addresses
    network = Network(settings.render_domain, addresses, "RequireDualStack" if addresses[1:] else "SingleStack", "")
    # Same-node routing is left out, since an API before 1.34 would reject the Service.
    shaped = shape_manifest(settings, render_add_on(templates, network, settings.image), Carried(), network, False)
    *others, deployment = shaped.checked().objects.values()
    if settings.mode == "per_node":
        pods = "a replica on each node"
        workloads = [
            put(deployment, ["spec", "replicas"], 0),
            daemon_set_for(settings, USUAL, deployment, [], shaped.lameduck),
        ]
    else:
        replicas = settings.replicas or settings.min_replicas or _LEAST_REDUNDANT
        pods = counted(replicas, "replica")
        workloads = [*budget(settings, templates, USUAL), _with_count(settings, deployment, replicas)]
    # A reader of format 1 would let k3s drop the count to 1, when it replaces this file with one that has none.
    objects = with_format([*others, *workloads], names.CARRYING_FORMAT)
    waiting = [PREFIX + name for name in _NEED_A_CLUSTER if getattr(settings, name) is True]
    description = [
        f"They give {pods} of {settings.image}, at {listing(addresses)}, for the domain {network.domain}.",
        f"Put them into {layout.manifests_dir(layout.DEFAULT_DATA_DIR)} on every server, before k3s first starts.",
        "Once the nodes have joined, run site.yml. It fits the count to them, and adds same-node routing.",
    ]
    notes = note_if(waiting, f"Only site.yml can apply {listing(waiting)}.")
    notes += corefile_notes(settings, version_of(settings.image))
    return Rendering(layout.MANIFEST_FILE, names.FILE_HEADER + dump_documents(objects), description, notes)


def _with_count(settings: Settings, deployment: Obj, replicas: int) -> Obj:
    rolling = strategy.for_deployment(replicas, settings.max_unavailable, settings.max_surge)
    strategy.refuse_outage(rolling, replicas)
    deployment = put(put(deployment, ["spec", "replicas"], replicas), ["spec", "strategy"], rolling.as_spec())
    if replicas > 1 and value_at(deployment, (*_HOST_SPREAD, "whenUnsatisfiable")) == "DoNotSchedule":
        # The first server is alone at first, and would get every replica. Now the second waits for another node.
        return put(deployment, (*_HOST_SPREAD, "minDomains"), _LEAST_REDUNDANT)
    return deployment
