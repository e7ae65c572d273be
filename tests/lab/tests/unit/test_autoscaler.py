import json

import pytest

from lab.kube import Object
from lab.plain.autoscaler.formulas import Machine, replicas
from lab.plain.autoscaler.standin import parse_flags

STOCK = {"coresPerReplica": 256, "nodesPerReplica": 16, "preventSinglePointFailure": True}
LADDER = {"nodesToReplicas": [[8, 3], [2, 2]], "coresToReplicas": [[1, 1], [512, 5]]}


@pytest.mark.parametrize(
    ("mode", "parameters", "nodes", "cores", "expected"),
    [
        ("linear", STOCK, 1, 16, 1),
        ("linear", STOCK, 2, 16, 2),
        ("linear", STOCK, 32, 16, 2),
        ("linear", STOCK, 33, 1, 3),
        ("linear", STOCK, 3, 256.1, 4),
        ("linear", STOCK | {"min": 4}, 2, 2, 4),
        ("linear", STOCK | {"min": 4, "max": 4}, 500, 2, 4),
        ("linear", STOCK | {"min": 1, "max": 1}, 2, 2, 2),  # The guard beats the cap.
        ("linear", {"nodesPerReplica": 0.5}, 3, 999, 6),
        ("ladder", LADDER, 1, 1, 2),
        ("ladder", LADDER, 7, 1, 2),
        ("ladder", LADDER, 8, 1, 3),
        ("ladder", LADDER, 8, 64, 5),
        ("ladder", {"min": 3}, 2, 2, 0),
    ],
)
def test_count(mode: str, parameters: Object, nodes: int, cores: float, expected: int) -> None:
    assert replicas({mode: json.dumps(parameters)}, [Machine(cores)] * nodes) == expected


@pytest.mark.parametrize(("extra", "expected"), [({}, 1), ({"min": 2}, 2), ({"includeUnschedulableNodes": True}, 2)])
def test_cordoning_one_of_two_nodes(extra: Object, expected: int) -> None:
    assert replicas({"linear": json.dumps(STOCK | extra)}, [Machine(2), Machine(2, cordoned=True)]) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "one key"),
        ({"linear": json.dumps(STOCK), "ladder": json.dumps(LADDER)}, "one key"),
        ({"linear": "min: 2"}, "Expecting value"),
        ({"linear": "{}"}, "both 0"),
        ({"linear": json.dumps(STOCK | {"min": -1})}, "negative"),
        ({"linear": json.dumps(STOCK | {"min": 3, "max": 2})}, "below min"),
        ({"linear": json.dumps(STOCK | {"min": "3"})}, "no int"),
        ({"linear": json.dumps(STOCK | {"min": 3.0})}, "no int"),
        ({"ladder": '{"nodesToReplicas": [[1, -1]]}'}, "no pair"),
    ],
)
def test_rejected_config_map(data: dict[str, str], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        replicas(data, [Machine(2)])


def test_flags_come_in_one_word_or_two() -> None:
    assert parse_flags(["/program", "--nodelabels=a=b", "--configmap", "c"]) == {"nodelabels": "a=b", "configmap": "c"}
