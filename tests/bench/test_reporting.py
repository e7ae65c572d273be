"""The verdicts, the page and the picture, from results that are made up here and go no further."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from lab import LabError

from bench.availability import EIGHT_NODES, KUBEADM_PER_NODE, NFTABLES
from bench.lagging_nodes import API_AWAY, STOPPED_PROXY
from bench.layouts import LAYOUTS
from bench.load import CROWDED_EVENTS
from bench.publishing import DOCS, PAGE, PICTURE, publish
from bench.results import Measurement, NodeLookups, Results
from bench.schedule import PARTS
from bench.targets import MET, MISSED, NOT_MEASURED, judge
from bench.unaware_upgrade import HELD

# Each value is the worst that still meets its target.
SAMPLES: dict[str, list[float]] = {
    "takeover.seconds": [89.9],
    "first_run.baseline.seconds": [10, 50, 51],
    "first_run.baseline.sent": [900, 900, 900],
    "first_run.baseline.failed": [1, 1, 0],
    "first_run.baseline.lost": [1, 0, 0],
    "first_run.today.seconds": [59, 60, 99],
    "first_run.today.sent": [1000, 1000, 1000],
    "first_run.today.failed": [3, 0, 1],
    "first_run.today.lost": [0, 0, 0],
    "no_change.seconds": [3, 4, 99],
    "diagnosis.seconds": [30],
    "empty.seconds": [4],
    "crowded.seconds": [8],
    "crowded.kills": [0],
    "crowded.megabytes": [299],
    "crowded.largest_process_megabytes": [100],
    **{f"{layout}.{figure}": [10] for layout in ("stock", "default") for figure in ("per_second", "p99")},
    **{f"fleet_{playbook}_{size}.seconds": [size] for playbook in ("audit", "site") for size in (5, 20)},
    "agents_2.seconds": [4],
    "agents_300.seconds": [24],
    "agents_first.seconds": [24],
    "one_task.seconds": [2, 2, 2],
    "nodes_50.seconds": [10],
    "nodes_500.seconds": [20],
    "nodes_50.requests": [40, 40],
    "nodes_500.requests": [40, 40],
    "nodes_500.megabytes": [299],
    "nodes_500.largest_process_megabytes": [100],
}


def event(failed: int = 0, lost: int = 0, on_holder: int = 0, ended: bool = True) -> Measurement:
    nodes = {
        "holder": NodeLookups(1000, [1.0] * on_holder, 0),
        "other": NodeLookups(1000, [index / 20 for index in range(failed)], lost),
    }
    return Measurement(nodes, rate=20, seconds=50, ended=ended, holders=["holder", "victim"], victim="victim")


@pytest.fixture
def results(tmp_path: Path) -> Results:
    results = Results(tmp_path / "results.json")
    results.samples = dict(SAMPLES)
    changes = [f"{layout.name}.{change}" for layout in LAYOUTS for change in ("drain", "rollout")]
    results.events = dict.fromkeys([*changes, "takeover", "mode_there", "mode_back"], event(failed=6))
    results.events |= dict.fromkeys(["default.loss", "per_node.loss", "second_loss", HELD, KUBEADM_PER_NODE], event())
    results.events |= dict.fromkeys([NFTABLES, EIGHT_NODES, STOPPED_PROXY, API_AWAY, *CROWDED_EVENTS], event())
    results.events |= {"stock.loss": event(1000), "kubeadm.loss": event(500), "three_replicas.loss": event(30)}
    return results


def misses(results: Results) -> list[str]:
    return [verdict.subject for verdict in judge(results) if verdict.outcome == MISSED]


def test_results_at_the_limits_meet_every_target(results: Results) -> None:
    assert {verdict.outcome for verdict in judge(results)} == {MET}


def test_nothing_is_met_that_was_not_measured(tmp_path: Path) -> None:
    assert {verdict.outcome for verdict in judge(Results(tmp_path / "none.json"))} == {NOT_MEASURED}


@pytest.mark.parametrize(
    ("name", "worse", "subject"),
    [
        ("default.loss", event(failed=1), "Node loss, by default"),
        ("per_node.loss", event(ended=False), "Node loss, per node"),
        ("second_loss", event(failed=1), "Second loss with no rerun, per node"),
        ("three_replicas.loss", event(failed=31), "Node loss, 3 replicas"),
        ("three_replicas.loss", event(on_holder=1), "Node loss, 3 replicas"),
        (HELD, event(failed=1), "Node loss after an upgrade, held"),
        (API_AWAY, event(failed=1, lost=1), "A first run after the API was away"),
        ("takeover", event(failed=1, lost=1), "Takeover"),
        ("default.drain", event(failed=7), "Drain, by default"),
    ],
)
def test_one_lookup_too_many_is_a_miss(results: Results, name: str, worse: Measurement, subject: str) -> None:
    results.events[name] = worse
    assert misses(results) == [subject]


@pytest.mark.parametrize(
    ("name", "worse"),
    [
        ("takeover.seconds", [90]),
        ("first_run.today.lost", [0, 1, 0]),
        ("no_change.seconds", [1, 4.1, 11]),
        ("diagnosis.seconds", [9, 9, 30.1]),
        ("crowded.seconds", [8.1]),
        ("crowded.kills", [1]),
        ("crowded.megabytes", [300]),
        ("default.per_second", [9.9]),
        ("default.p99", [10.1]),
        ("agents_300.seconds", [24.1]),
        ("agents_first.seconds", [24.1]),
        ("nodes_500.seconds", [20.1]),
        ("nodes_500.requests", [40, 41]),
        ("nodes_500.megabytes", [300]),
        ("nodes_500.largest_process_megabytes", [300]),
    ],
)
def test_a_cost_above_its_limit_is_a_miss(results: Results, name: str, worse: list[float]) -> None:
    results.samples[name] = worse
    assert len(misses(results)) == 1


def test_saved_results_load_unchanged(results: Results) -> None:
    results.add_sitting(sitting("Monday", "stock scale"))
    results.add_outcome("stock")
    loaded = Results.load(results.path)
    assert (loaded.events, loaded.samples) == (results.events, results.samples)
    assert (loaded.parts, loaded.unfinished) == (["stock", "scale"], ["scale"])


def test_publishing_replaces_the_figures_and_keeps_the_method(results: Results, tmp_path: Path) -> None:
    shutil.copy(DOCS / PAGE, tmp_path)
    publish(results, tmp_path)
    results.events["stock.loss"] = event(999)
    publish(results, tmp_path)

    page = (tmp_path / PAGE).read_text()
    assert "999 / 0 / 50 s (2,000)" in page
    assert "1,000 / 0" not in page
    assert page.partition("## Method")[2] == (DOCS / PAGE).read_text().partition("## Method")[2] != ""
    assert "999 of 2,000 failed" in list(ElementTree.parse(tmp_path / PICTURE).getroot().itertext())


def sitting(date: str, parts: str) -> dict[str, str]:
    return {"date": date, "parts": parts, "hardware": "a machine", "software": "a version", "load": "0"}


def test_one_part_replaces_only_its_own_rows_and_says_when_it_was_measured(results: Results, tmp_path: Path) -> None:
    shutil.copy(DOCS / PAGE, tmp_path)
    results.add_sitting(sitting("Monday", " ".join(PARTS)))
    publish(results, tmp_path)
    part = Results(tmp_path / "part.json")
    part.samples = {name: values for name, values in SAMPLES.items() if name.startswith("first_run.")}
    part.samples["first_run.today.seconds"] = [70, 75, 80]
    part.add_sitting(sitting("Tuesday", "first_run"))

    def lines() -> set[str]:
        return {" ".join(line.split()) for line in (tmp_path / PAGE).read_text().splitlines() if "---" not in line}

    before = lines()
    assert publish(part, tmp_path) == [PAGE]
    measured = "Measured on {} with a machine; a version. Load average at the start: 0. Parts: {}."
    assert lines() - before == {
        measured.format("Monday", ", ".join(f"`{name}`" for name in PARTS if name != "first_run")),
        measured.format("Tuesday", "`first_run`"),
        "| This version | 75.0 (70.0 to 80.0) | 3 | 3,000 | 4 | 0 |",
    }
    assert len(before - lines()) == 2


def test_publishing_nothing_keeps_every_figure(results: Results, tmp_path: Path) -> None:
    shutil.copy(DOCS / PAGE, tmp_path)
    publish(results, tmp_path)
    before = (tmp_path / PAGE).read_text()
    publish(Results(tmp_path / "none.json"), tmp_path)
    assert (tmp_path / PAGE).read_text() == before


def test_half_of_a_comparison_is_not_published(results: Results, tmp_path: Path) -> None:
    shutil.copy(DOCS / PAGE, tmp_path)
    results.add_outcome("three_replicas")
    with pytest.raises(LabError, match="without the other"):
        publish(results, tmp_path)


def test_a_page_without_markers_is_left_alone(results: Results, tmp_path: Path) -> None:
    (tmp_path / PAGE).write_text("# Benchmarks\n")
    with pytest.raises(LabError, match="markers"):
        publish(results, tmp_path)
    assert (tmp_path / PAGE).read_text() == "# Benchmarks\n"
