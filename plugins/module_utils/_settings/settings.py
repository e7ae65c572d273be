"""The role's variables as one typed value. Nothing else reads them."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from .._common.errors import DnsError, run_all
from .._kube.objects import Obj
from .._kube.strategy import AUTO, Amount, refuse_standstill
from . import corefile_values, pod_values, values
from .expectations import expectations

PREFIX = "cluster_dns_"
COREFILE_PARTS = (
    *("upstreams", "stub_zones", "forward", "static_hosts", "rewrites", "block_aaaa", "cache", "log_queries"),
    *("corefile_lines", "corefile_blocks"),
)
# To drop one of these takes something away, so the role gives them no default: an undefined one may be forgotten.
GUARDED = (
    *("mode", "resources", "patches", "upstreams", "stub_zones", "forward", "static_hosts", "rewrites", "block_aaaa"),
    *("corefile_lines", "corefile_blocks", "corefile"),
)
# The variables that say what DNS is to be, and all that a revision stores.
SHAPING = (
    *GUARDED,
    *("replicas", "min_replicas", "autoscale", "max_replicas", "cpu_target_percent", "max_unavailable", "max_surge"),
    *("image", "tolerations", "node_selector", "node_loss_toleration_seconds", "lameduck_seconds", "cache"),
    *("log_queries", "keep_existing", "hold", "monitoring"),
)
REMEMBERED = (*SHAPING, "expect", "outside_name", "distribution", "k3s_disable_method")
PREVIOUS = "previous"
# The one variable that describes a host rather than the cluster.
_PER_HOST = ("k3s_data_dir",)
# Settings whose default gives way to an operator's own value. The role leaves them unset, to tell a variable from it.
_DEFAULT_GIVES_WAY = ("lameduck_seconds", "log_queries", "node_loss_toleration_seconds")


def _setting(parse: values.Parser[Any], default: Any = None) -> Any:
    # pylint: disable=invalid-field-call
    if isinstance(default, (list, dict)):
        return field(default_factory=default.copy, metadata={"parse": parse})
    return field(default=default, metadata={"parse": parse})


_absolute_path = values.matching(r"/[^\0\n]*", "an absolute path")
_local_path = values.matching(r"[^\0\n]+", "a path on the controller")
_namespace = values.matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "the name of a namespace")
_words = values.list_of(values.text, 1000)


def _events(value: Any, path: str) -> list[str]:
    return values.list_of(values.choice("watch", "rollout", "evict"), 10)(value, path) or ["watch"]


def _revision(value: Any, path: str) -> int | str:
    text = values.matching(rf"(?i){PREVIOUS}|[1-9][0-9]{{0,8}}", f"{PREVIOUS} or a revision's number")(str(value), path)
    return int(text) if text.isdigit() else PREVIOUS


@dataclass(frozen=True)
class Settings:
    mode: str = _setting(values.choice("spread", "per_node"), "spread")
    replicas: int | None = _setting(values.replica_count)
    min_replicas: int | None = _setting(values.replica_count)
    autoscale: bool = _setting(values.flag, False)
    max_replicas: int | None = _setting(values.replica_count)
    cpu_target_percent: int = _setting(values.percentage, 70)
    max_unavailable: Amount = _setting(values.amount, AUTO)
    max_surge: Amount = _setting(values.amount, AUTO)
    resources: Obj = _setting(pod_values.resources, {})
    image: str | None = _setting(pod_values.image)
    tolerations: list[Obj] = _setting(values.list_of(pod_values.toleration, 50), [])
    node_selector: dict[str, str] = _setting(pod_values.node_selector, {})
    node_loss_toleration_seconds: int = _setting(values.integer(0, 86400), 30)
    lameduck_seconds: int = _setting(values.integer(0, 3600), 5)
    patches: list[Obj] = _setting(values.list_of(pod_values.patch, 50), [])
    upstreams: list[Obj] = _setting(corefile_values.upstreams, [])
    stub_zones: dict[str, list[Obj]] = _setting(corefile_values.stub_zones, {})
    forward: Obj = _setting(corefile_values.forward, {})
    static_hosts: dict[str, list[str]] = _setting(corefile_values.static_hosts, {})
    rewrites: list[Obj] = _setting(corefile_values.rewrites, [])
    block_aaaa: bool = _setting(values.flag, False)
    cache: dict[str, int] = _setting(corefile_values.cache, {})
    log_queries: bool = _setting(values.flag, False)
    corefile_lines: str | None = _setting(corefile_values.raw_lines)
    corefile_blocks: str | None = _setting(corefile_values.raw_blocks)
    corefile: str | None = _setting(corefile_values.corefile)
    keep_existing: bool = _setting(values.flag, True)
    hold: bool | str = _setting(values.flag_or_auto, AUTO)
    revision: int | str | None = _setting(_revision)
    fleet: bool = _setting(values.flag, False)
    canary: bool = _setting(values.flag, True)
    monitoring: bool = _setting(values.flag, False)
    outside_name: str = _setting(corefile_values.dns_name, "auto")
    expect: list[Obj] = _setting(expectations, [])
    may_lose: list[str] = _setting(values.list_of(corefile_values.dns_name, 1000), [])
    probe_namespace: str = _setting(_namespace, "kube-system")
    distribution: str = _setting(lambda value, path: values.text(value, path).lower(), "auto")
    k3s_disable_method: str = _setting(values.choice("auto", "skip_file", "config"), "auto")
    k3s_data_dir: str | None = _setting(_absolute_path)
    kubeadm_patch_dir: str = _setting(_absolute_path, "/etc/kubernetes/patches")
    server_hosts: list[str] = _setting(_words, [])
    probe_hosts: list[str] = _setting(_words, [])
    absent_servers: list[str] = _setting(_words, [])
    kubeconfig: str | None = _setting(values.matching(r"[^\0\n]+", "the path of a kubeconfig on the controller"))
    context: str | None = _setting(values.text)
    use_k8s_auth: bool = _setting(values.flag, False)
    api_url: str | None = _setting(values.matching(r"https://[^\s]+", "a URL such as https://192.0.2.1:6443"))
    timeout_seconds: int = _setting(values.integer(10, 86400), 300)
    allow_restart: bool = _setting(values.flag, False)
    report_file: str | None = _setting(_local_path)
    fail_on: str = _setting(values.choice("error", "warning", "info", "never"), "error")
    ignore: list[str] = _setting(_words, [])
    drill: list[str] = _setting(_events, ["watch"])
    drill_seconds: int = _setting(values.integer(1, 3600), 60)
    render_dir: str = _setting(_local_path, "rendered")
    render_addresses: list[str] = _setting(corefile_values.service_addresses, ["10.43.0.10"])
    render_domain: str = _setting(corefile_values.dns_name, "cluster.local")
    # Those of _DEFAULT_GIVES_WAY that a variable sets.
    explicit: list[str] = field(default_factory=list)
    # Those of REMEMBERED that say something, as they were given. A guarded one does so even if it is empty.
    given: Obj = field(default_factory=dict, compare=False)

    def sets(self, name: str) -> bool:
        return name in self.explicit or getattr(self, name) != getattr(Settings(), name)

    @property
    def shapes_corefile(self) -> bool:
        return bool(self.corefile) or any(getattr(self, name) for name in COREFILE_PARTS)

    @property
    def sets_corefile(self) -> bool:
        """Whether a variable does. The lameduck's default does not count."""
        return self.shapes_corefile or any(name in self.explicit for name in ("lameduck_seconds", "log_queries"))


_PARSERS = {each.name: each.metadata["parse"] for each in fields(Settings) if each.metadata}
VARIABLES = tuple(PREFIX + name for name in _PARSERS)


def parse_variable(variable: str, value: Any) -> Any:
    """The converted value, or None for one that is unset or empty."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    return _PARSERS[variable.removeprefix(PREFIX)](value, variable)


def parse_settings(variables: Mapping[str, Any]) -> Settings:
    parsed = run_all(functools.partial(parse_variable, name, variables.get(name)) for name in VARIABLES)
    found = {name: value for name, value in zip(_PARSERS, parsed) if value is not None}
    settings = Settings(**found, explicit=[name for name in _DEFAULT_GIVES_WAY if name in found])
    _refuse_contradictions(settings)
    defined = {name: variables[PREFIX + name] for name in REMEMBERED if PREFIX + name in variables}
    return replace(
        settings, given={name: each for name, each in defined.items() if name in GUARDED or settings.sets(name)}
    )


def with_variables(settings: Settings, variables: Obj) -> Settings:
    """With these in place of all that a revision stores. Their names lack the prefix."""
    other = parse_settings({PREFIX + name: value for name, value in variables.items()})
    return replace(settings, **{name: getattr(other, name) for name in (*REMEMBERED, "explicit", "given")})


def _refuse_contradictions(settings: Settings) -> None:
    refuse_standstill(settings.max_unavailable, settings.max_surge)
    if settings.replicas and settings.min_replicas and settings.replicas < settings.min_replicas:
        raise DnsError(
            f"cluster_dns_replicas ({settings.replicas}) is below cluster_dns_min_replicas ({settings.min_replicas}).",
            "Set only one of them.",
        )
    if settings.autoscale and (settings.replicas or settings.mode == "per_node"):
        fixed = "cluster_dns_replicas" if settings.replicas else "cluster_dns_mode: per_node"
        raise DnsError(
            f"cluster_dns_autoscale and {fixed} both decide the count.",
            "Keep one; an autoscaler's floor is cluster_dns_min_replicas.",
        )
    if settings.autoscale and settings.max_replicas and settings.max_replicas < (settings.min_replicas or 0):
        raise DnsError(
            f"cluster_dns_max_replicas ({settings.max_replicas}) is below cluster_dns_min_replicas "
            f"({settings.min_replicas}).",
            "Raise it, or leave it out.",
        )
    if settings.use_k8s_auth and settings.kubeconfig:
        raise DnsError("cluster_dns_use_k8s_auth and cluster_dns_kubeconfig both name the credentials.", "Keep one.")
    parts = [PREFIX + name for name in COREFILE_PARTS if getattr(settings, name)]
    if settings.corefile and parts:
        raise DnsError(
            f"cluster_dns_corefile replaces the whole Corefile, so {', '.join(parts)} would be ignored.", "Keep one."
        )
    if settings.context and not settings.kubeconfig:
        raise DnsError("cluster_dns_context names a context of cluster_dns_kubeconfig, which is not set.", "Set both.")


def agreed_settings(servers: Mapping[str, Obj], agents: Mapping[str, Obj]) -> Obj:
    """The settings of the whole cluster. Agents need not repeat a value, but must not contradict it."""
    first, agreed = next(iter(servers.items()))
    defaults = asdict(Settings())
    for host, settings in {**servers, **agents}.items():
        for name, value in settings.items():
            is_stated = host in servers or value != defaults[name]
            if is_stated and value != agreed[name] and name not in (*_PER_HOST, "explicit", "given"):
                raise DnsError(
                    f"{PREFIX}{name} differs between hosts: {json.dumps(agreed[name])[:80]} on {first}, "
                    f"{json.dumps(value)[:80]} on {host}.",
                    "A cluster has one DNS: set it once, for all its servers.",
                )
    return agreed
