"""A Corefile as the values `servers` and `extraConfig` of the CoreDNS chart, which also makes its ports from them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..._corefile.model import Directive, parse
from ..._corefile.served import DNS_PORT
from ..._kube.objects import Obj

_KEY = re.compile(r"(\w+://)?(.+?)(?::(\d+))?")
_INDENT = "    "


def corefile_values(corefile: str, pod_ports: Sequence[Obj], service_ports: Sequence[Obj], added_domain: str) -> Obj:
    """Empty if the chart cannot render it. RKE2's chart puts `added_domain` before the kubernetes plugin's zones."""
    root, servers, extra = parse(corefile), [], {}
    for block in root.body:
        *others, last = block.words
        scheme, zone, port = re.findall(_KEY.pattern + "$", last)[0]
        number = int(port or DNS_PORT)
        exposed = [each for each in pod_ports if each["containerPort"] == number]
        if block.closing and exposed and not re.search("[({]", last):
            zones = [*({"zone": each} for each in others), {"zone": zone, **({"scheme": scheme} if scheme else {})}]
            plugins = [_plugin(each, added_domain) for each in block.body]
            servers.append(_server(number, zones, exposed, service_ports) | {"plugins": plugins})
        else:
            # The chart indents only the first line.
            name = block.name if block.name not in extra else block.head
            rest = f"\n{_INDENT}".join(_lines([block])).removeprefix(name).strip()
            extra[name] = {"parameters": rest}
    served = {each["port"] for each in servers}
    loses_port = any(each["protocol"] == "UDP" and each["containerPort"] not in served for each in pod_ports)
    # A line break in a quoted word would end the text in the chart's YAML.
    has_break = any("\n" in word or "\r" in word for line in root.walk() for word in line.words)
    return {} if loses_port or has_break else {"servers": servers, "extraConfig": extra}


def _server(port: int, zones: list[Obj], exposed: Sequence[Obj], service_ports: Sequence[Obj]) -> Obj:
    """With all that the chart needs to give the pod and the Service the ports that they have."""
    reached = next((each for each in service_ports if each.get("targetPort") == port), {})
    tcp = {"use_tcp": True} if any(each["protocol"] == "TCP" for each in exposed) else {}
    numbers = {
        "servicePort": reached.get("port"),
        "nodePort": reached.get("nodePort"),
        "hostPort": exposed[0].get("hostPort"),
    }
    numbers = {key: number for key, number in numbers.items() if number and (key, number) != ("servicePort", port)}
    return {"zones": [each | tcp for each in zones], "port": port, **numbers}


def _plugin(line: Directive, added_domain: str) -> Obj:
    name, *rest = line.head.split(None, 1)
    parameters = "".join(rest)
    # Without any zone left, that chart adds none, and the plugin would take all of the block's names.
    if name == "kubernetes" and line.words[1:2] == [added_domain] and line.words[2:]:
        parameters = parameters.removeprefix(added_domain).strip()
    fields = {"name": name, "parameters": parameters, "configBlock": "\n".join(_lines(line.body))}
    return {key: text for key, text in fields.items() if text}


def _lines(directives: Sequence[Directive]) -> Iterator[str]:
    for each in directives:
        head = " ".join(each.head.splitlines())
        yield f"{head} {{" if each.closing else head
        yield from (_INDENT + line for line in _lines(each.body))
        yield from ["}"] if each.closing else []


def as_text(directives: Sequence[Directive]) -> str:
    """Without comments or outer indentation."""
    return "\n".join(_lines(directives))
