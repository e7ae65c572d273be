import pytest

from lab import LabError
from lab.probe import Failure, ProbeResult, Tally


def tally(sent: int, failed: list[int]) -> Tally:
    return Tally.of_one_node(sent, [Failure(index, 100 + index / 20, "timeout", index % 2 == 0) for index in failed])


def test_totals_add_up_and_runs_and_seconds_do_not() -> None:
    result = ProbeResult({"a": tally(100, [1, 2, 3, 50]), "b": tally(100, [4, 5]), "c": tally(100, [])})
    assert (result.sent, result.failed, result.lost) == (300, 6, 3)
    assert (result.longest_run, result.seconds_affected) == (3, 2)
    assert result.without("a").failure_times == [100.2, 100.25]


@pytest.mark.parametrize("nodes", [{}, {"a": tally(100, []), "b": tally(0, [])}])
def test_silence_is_not_a_clean_result(nodes: dict[str, Tally]) -> None:
    with pytest.raises(LabError, match="sent no lookups"):
        ProbeResult(nodes)
