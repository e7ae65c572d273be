"""What kubeadm's upgrade makes of a Corefile and an image, by the tables of its library corefile-migration."""

from __future__ import annotations

import contextlib
import re

from ..._common.errors import DnsError, Problem
from ..._common.text import listing
from ..._corefile.model import Directive, parse
from ..._kube.pods import version_of

# The plugins that it knows, each with its options.
_KNOWN = {
    **dict.fromkeys(("ready", "autopath", "prometheus", "loop", "reload", "loadbalance"), ""),
    "errors": "consolidate|stacktrace",
    "log": "class",
    "health": "lameduck",
    "kubernetes": "endpoint(_pod_names)?|tls|kubeconfig|namespaces|labels|pods|ttl|noendpoints|fallthrough|ignore",
    "k8s_external": "apex|ttl|fallthrough",
    "forward": "except|force_tcp|prefer_udp|expire|max_fails|tls(_servername)?|policy|health_check|max_concurrent|next",
    "cache": "success|denial|prefetch|serve_stale|disable|servfail|keepttl",
    "hosts": r"ttl|no_reverse|reload|fallthrough|[0-9.]+|.*[0-9a-f]:[:0-9a-f]+:[0-9a-f].*",
    "rewrite": "type|class|name|edns0|ttl|cname_target",
    "transfer": "to",
}
# Those of the defaults that it replaces, in which the zones and the one upstream may be any.
_DEFAULT = re.compile(
    r"cache 30;errors;forward \. \S+( max_concurrent 1000)?;health( lameduck 5s)?;kubernetes [^;]* pods insecure "
    r"fallthrough in-addr.arpa ip6.arpa ttl 30;loadbalance;loop;prometheus :9153;ready;reload"
)


def image_problem(image: str, shipped: str, installed: str) -> Problem | None:
    """`shipped` is the image of this version of kubeadm, and `installed` the last that it wrote, if they are known."""
    remedy = (
        "Before an upgrade, run site.yml without that image, or give it a tag of a CoreDNS release, such as v1.11.3."
    )
    if not re.search(r":v?\d+\.\d+\.\d+(@|$)", image):
        return Problem(f"kubeadm upgrade fails on the image {image}, whose tag is no version that it knows.", remedy)
    if version_of(image.partition("@")[0]) <= version_of(shipped or installed):
        return None
    if not shipped:
        return Problem(f"This collection cannot tell whether kubeadm upgrade accepts the image {image}.", remedy)
    return Problem(f"kubeadm upgrade fails on the image {image} until it ships that CoreDNS or a newer one.", remedy)


def corefile_problem(corefile: str) -> Problem | None:
    unknown = _unknown(corefile)
    problem = Problem(
        f"The preflight check of kubeadm upgrade objects to {listing(unknown)} in the Corefile.",
        "Give it --ignore-preflight-errors=CoreDNSUnsupportedPlugins, which leaves them as they are.",
    )
    return problem if unknown else None


def passes_for_default(corefile: str) -> bool:
    blocks = _blocks(corefile)
    lines = (
        " ".join(word for line in (each, *each.body) for word in line.words) for block in blocks for each in block.body
    )
    return len(blocks) == 1 and bool(_DEFAULT.fullmatch(";".join(sorted(lines))))


def _unknown(corefile: str) -> set[str]:
    plugins = [each for block in _blocks(corefile) for each in block.body]
    return {each.name for each in plugins if each.name not in _KNOWN} | {
        f"{each.name}'s {option.name}"
        for each in plugins
        for option in each.body
        if each.name in _KNOWN and not re.fullmatch(_KNOWN[each.name], option.name)
    }


def _blocks(corefile: str) -> list[Directive]:
    with contextlib.suppress(DnsError):
        return parse(corefile).body
    return []
