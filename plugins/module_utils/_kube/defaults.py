"""The values that the API fills in, which say nothing about what anybody wants."""

from __future__ import annotations

from typing import Any

from .merge import matches_stored

_DEFAULTS: dict[str, Any] = {
    "creationTimestamp": None,
    "defaultMode": 420,
    "initialDelaySeconds": 0,
    "internalTrafficPolicy": "Cluster",
    "progressDeadlineSeconds": 600,
    "resources": {},
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "securityContext": {},
    "sessionAffinity": "None",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
# These are stated so often that a diff shows them.
_FILLED_IN: dict[str, Any] = {
    "apiVersion": "v1",
    "divisor": "0",
    "dnsPolicy": "ClusterFirst",
    "failureThreshold": 3,
    "imagePullPolicy": "IfNotPresent",
    "matchPolicy": "Equivalent",
    "periodSeconds": 10,
    "protocol": "TCP",
    "revisionHistoryLimit": 10,
    "scope": "*",
    "timeoutSeconds": 1,
}
# Their keys are people's words, and not fields.
_FREE_FORM = ("annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector")


def without_defaults(value: Any, field: str = "") -> Any:
    if isinstance(value, list):
        return [without_defaults(each, field) for each in value]
    if not isinstance(value, dict) or field in _FREE_FORM:
        return value
    implied = _DEFAULTS | {"serviceAccount": value.get("serviceAccountName"), "targetPort": value.get("port")}
    if field == "initContainers":
        del implied["restartPolicy"]  # There it makes a sidecar.
    return {
        key: without_defaults(each, key) for key, each in value.items() if key not in implied or each != implied[key]
    }


def as_stored_over(wanted: Any, live: Any, field: str = "") -> Any:
    """The wanted value, with the defaults and the spellings that the API has given the live one."""
    if isinstance(wanted, list) and isinstance(live, list):
        return [as_stored_over(each, counterpart, field) for each, counterpart in zip(wanted, live + wanted)]
    if not (isinstance(wanted, dict) and isinstance(live, dict)) or field in _FREE_FORM:
        return live if field in ("cpu", "memory", "ephemeral-storage") and matches_stored(live, wanted) else wanted
    stated = without_defaults(live, field)
    filled = {key: each for key, each in live.items() if key not in stated or each in ({}, _FILLED_IN.get(key))}
    kept = {key: each for key, each in wanted.items() if each not in ({}, [], "", None) or key in live}
    return filled | {key: as_stored_over(each, live.get(key), key) for key, each in kept.items()}
