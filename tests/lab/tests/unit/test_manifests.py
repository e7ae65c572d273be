from pathlib import Path, PurePath

import pytest

from lab import LabError
from lab.k3s.standin import manifests


@pytest.mark.parametrize("path", ["coredns.yaml", "coredns.YML", "coredns.json", "sub/coredns.yaml", "coredns/x.txt"])
def test_disable_matches_a_name_or_a_directory(path: str) -> None:
    assert manifests.is_disabled(PurePath(path), {"coredns"})


@pytest.mark.parametrize("path", ["coredns-ha.yaml", "coredns.yaml.skip", "coredns.ha.yaml", "sub/coredns/x.yaml"])
def test_disable_matches_nothing_else(path: str) -> None:
    assert not manifests.is_disabled(PurePath(path), {"coredns"})


def test_an_empty_disable_value_matches_every_file() -> None:
    assert manifests.is_disabled(PurePath("anything.txt"), {""})


@pytest.mark.parametrize(
    ("path", "others", "skipped"),
    [
        ("sub/coredns.yaml", ["coredns.yaml.skip"], True),
        ("coredns.yaml", ["coredns.skip"], False),
        (".coredns.yaml", [], True),
        ("coredns.yaml.bak", [], True),
    ],
)
def test_skipping(path: str, others: list[str], skipped: bool) -> None:
    assert manifests.is_skipped(PurePath(path), others) == skipped


def test_an_addon_is_named_up_to_the_first_dot() -> None:
    assert manifests.addon_name(PurePath("sub/coredns.ha.yaml")) == "coredns"


def test_files_come_in_byte_order_and_a_dangling_link_fails_the_walk(tmp_path: Path) -> None:
    (tmp_path / "coredns").mkdir()
    names = ["coredns-ha.yaml", "coredns.yaml", "coredns/a.yaml"]
    for name in reversed(names):
        (tmp_path / name).touch()
    assert manifests.walk(tmp_path) == [tmp_path / name for name in names]

    (tmp_path / "link").symlink_to("nowhere")
    with pytest.raises(FileNotFoundError):
        manifests.walk(tmp_path)


def test_parsing_unpacks_lists_and_skips_empty_documents() -> None:
    text = b"---\n# nothing\n---\nkind: List\nitems: [{apiVersion: v1, kind: A, data: {day: 2020-01-01}}]\n"
    assert manifests.parse(text) == [{"apiVersion": "v1", "kind": "A", "data": {"day": "2020-01-01"}, "metadata": {}}]


@pytest.mark.parametrize("text", [b"{", b"just text", b"apiVersion: v1"])
def test_parsing_refuses_what_is_not_an_object(text: bytes) -> None:
    with pytest.raises(LabError):
        manifests.parse(text)
