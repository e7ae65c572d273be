"""Why CoreDNS crashes, and where that is mended."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from .._common.errors import Problem
from .._common.text import listing, shortened
from .._corefile.reading import forward_targets
from .._dns.resolvers import RESOLVER_FILES
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.names import COREFILE_PATH
from .._kube.objects import Obj, Ref, dig, name_of, ref_of
from .installation import main_container, mounted_configs
from .reading import read_objects

_LAST_LINES = 3
_PLACE = re.compile(r"(/[^\s:]+):\d+")
_LOOP = re.compile(r'plugin/loop: .* for zone "([^"]+)"')
_RAISE = "Run site.yml, which raises the memory limit. If cluster_dns_resources sets the limit, raise it there."
_QUOTED = re.compile(r"""["']([^"']+)["']""")


def find_crash(api: Api, workload: Obj | None, pods: Sequence[Obj], lost_nodes: Sequence[str]) -> Problem | None:
    own = (pod for pod in pods if workload and pod_state.belongs_to(pod, workload))
    crashing = [pod for pod in own if pod_state.is_crashing(pod) and pod_state.node_of(pod) not in lost_nodes]
    if not (workload and crashing):
        return None
    pod = crashing[0]
    container = next(each["name"] for each in pod_state.container_states(pod) if not each.get("ready"))
    # Which of the two has the crash depends on whether the kubelet has tried again since.
    logs = (api.log(ref_of(pod), container, previous=each, tailLines=_LAST_LINES) for each in (False, True))
    words = " ".join(next(filter(None, logs), "").split())
    reason = pod_state.trouble(pod)
    if container == main_container(workload)["name"]:
        configs = read_objects(api, mounted_configs(workload))
        remedy = _loop_remedy(words, configs, crashing) or blame(words, configs)
        remedy = remedy or f"Correct what that names, in {listing(map(str, configs))} or in the pod."
    else:
        remedy = f"Correct the container {container}."
    return Problem(
        f"CoreDNS is crash-looping in {listing(map(name_of, crashing))}: {reason}. {shortened(words, 400)}".rstrip(),
        _RAISE if "OOMKilled" in reason else remedy,
    )


def _loop_remedy(last_words: str, configs: Mapping[Ref, Obj], crashing: Sequence[Obj]) -> str:
    corefiles = (dig(each, *COREFILE_PATH, default="") for each in configs.values())
    found = _LOOP.search(last_words)
    if not (found and any(RESOLVER_FILES[0] in forward_targets(each, found[1]) for each in corefiles)):
        return ""
    return (
        f"{RESOLVER_FILES[0]} on {listing(map(pod_state.node_of, crashing))} names a resolver that leads back to "
        "CoreDNS, such as 127.0.0.1. Name a real one in that file or in the kubelet's resolvConf, and delete the pods. "
        "Or set cluster_dns_upstreams, and run site.yml."
    )


def blame(last_words: str, configs: Mapping[Ref, Obj]) -> str:
    """A remedy that names the key, if CoreDNS's error points to one: by its file, or else by a text that it quotes."""
    keys = {
        (ref, key): text for ref, config in configs.items() for key, text in dig(config, "data", default={}).items()
    }
    files, quoted = {PurePosixPath(each).name for each in _PLACE.findall(last_words)}, _QUOTED.findall(last_words)
    named = [(ref, key) for ref, key in keys if key in files and key != "Corefile"]
    quoting = [place for place, text in keys.items() if any(each in text for each in quoted)]
    suspects = named or quoting or [(ref, key) for ref, key in keys if key in files]
    return f"Correct {listing(f'the key {key} of {ref}' for ref, key in suspects)}." if suspects else ""
