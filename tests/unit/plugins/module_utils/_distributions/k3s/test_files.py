"""From real files on a server to what a plan does with them."""

import dataclasses
import os
import time

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from unit.builders import MANIFESTS, cluster, nodes, stock_manifest
from unit.hosts import surveyed
from unit.role_files import operations
from unit.sites import k3s

DROP_INS = f"{layout.DEFAULT_CONFIG}.d"
DROP_IN = f"{DROP_INS}/{layout.DROP_IN_FILE}"
SKIP, MANIFEST, HOLD = (
    f"{MANIFESTS}/{name}" for name in (layout.SKIP_FILE, layout.MANIFEST_FILE, layout.MANIFEST_SKIP_FILE)
)
STOCK = {f"{MANIFESTS}/{layout.STOCK_FILE}": stock_manifest()}
OURS = {SKIP: names.FILE_HEADER, MANIFEST: names.FILE_HEADER}
DISABLING = "disable+:\n  - coredns\n"
ONE, TWO = nodes(1, 1), nodes(2, 0)


def with_files(start, root, files):
    """The first server has these files, beside those that are below the root already."""
    details = surveyed(root, STOCK | files)[0].details
    details["k3s"]["service"] = "k3s.service"
    return start.with_servers("server1", details=details)


def done(plan):
    stages = (plan.files.before, plan.files.undo, plan.files.after)
    return [each for stage in stages for each in operations(stage).get("server1", [])]


def paths(plan):
    return {each["path"] for each in done(plan)}


@pytest.mark.parametrize("text", ["", "# We run our own coredns.\n"])
def test_an_operators_skip_file_outlasts_a_run_its_undo_and_the_restore(tmp_path, text):
    assert SKIP not in paths(with_files(cluster(ONE), tmp_path, {SKIP: text}).takeover())
    assert SKIP not in paths(with_files(cluster(ONE).taken_over(), tmp_path, OURS | {SKIP: text}).restore())


@pytest.mark.parametrize("own", [SKIP, f"{MANIFESTS}/mine/{layout.SKIP_FILE}"])
def test_a_restore_waits_for_no_apply_that_the_operators_skip_file_prevents(tmp_path, own):
    ours = with_files(cluster(ONE).taken_over(), tmp_path, OURS | {own: ""})
    plan = ours.restore()
    said = " ".join(plan.description)
    assert f"Your {own} on server1 stays" in said
    assert "resets all else" not in said
    assert plan.settling(k3s(ours.seeing(live=ours.converged(plan), related={})).api()).done


def test_a_restore_waits_for_a_server_that_has_no_skip_file_of_the_operators(tmp_path):
    ours = with_files(cluster(TWO).taken_over(), tmp_path, OURS | {SKIP: ""})
    plan = ours.restore()
    assert f"Your {SKIP} on server1 stays" in " ".join(plan.description)
    assert {"path": SKIP, "remove": True} in operations(plan.files.after)["server2"]
    committed = k3s(ours.seeing(live=ours.converged(plan), related={})).without(*plan.removed_on_commit)
    assert not plan.settling(committed.api()).done


@pytest.mark.parametrize("path", [MANIFEST, HOLD, DROP_IN])
@pytest.mark.parametrize(
    "make",
    [lambda path: path.write_text("a: b\n"), lambda path: path.mkdir(), lambda path: path.symlink_to("gone")],
    ids=["file", "directory", "dangling link"],
)
def test_a_name_that_a_run_needs_and_another_has_taken_stops_it(tmp_path, path, make):
    place = tmp_path / path.lstrip("/")
    place.parent.mkdir(parents=True)
    make(place)
    with pytest.raises(DnsError, match=f"{path} on server1 was not written by this collection"):
        with_files(cluster(ONE), tmp_path, {}).takeover(k3s_disable_method="config")


@pytest.mark.parametrize("text", ["node-label: a=b\n", DISABLING])
def test_an_operators_drop_in_with_our_name_is_left_alone(tmp_path, text):
    stock = with_files(cluster(ONE), tmp_path, {DROP_IN: text})
    assert DROP_IN not in paths(stock.takeover(k3s_disable_method="skip_file"))
    assert paths(stock.restore()) == set()


def test_a_restore_names_an_operators_drop_in_with_our_name_that_disables_the_add_on(tmp_path):
    with pytest.raises(DnsError, match=f"{DROP_IN}, line 2, on server1 disables coredns"):
        with_files(cluster(ONE).taken_over(), tmp_path, OURS | {DROP_IN: DISABLING}).restore()


def test_the_drop_in_is_for_all_users_to_read():
    written = next(each for each in done(cluster(ONE).takeover(k3s_disable_method="config")) if each["path"] == DROP_IN)
    assert (written["mode"], written["directory_mode"]) == ("0644", "0755")


def with_modes(root, directory, file, others=(), written_later=0):
    files = {DROP_IN: names.FILE_HEADER + DISABLING} | {f"{DROP_INS}/{name}": "token: secret\n" for name in others}
    surveyed(root, files)
    drop_in = root / DROP_IN.lstrip("/")
    drop_in.chmod(file)
    drop_in.parent.chmod(directory)
    os.utime(drop_in, (time.time() + written_later,) * 2)
    return with_files(cluster(ONE).taken_over(k3s_disable_method="config"), root, OURS)


def modes(plan):
    return [(each["path"], each["mode"]) for each in done(plan) if each["path"].startswith(DROP_INS) and "mode" in each]


@pytest.mark.parametrize(
    ("found", "opened"),
    [
        pytest.param({"directory": 0o700}, True, id="made with the drop-in"),
        pytest.param({"directory": 0o700, "written_later": 60}, False, id="there before the drop-in"),
        pytest.param({"directory": 0o700, "others": ["token.yaml"]}, False, id="hides another file"),
        pytest.param({"directory": 0o750}, False, id="another mode"),
    ],
)
def test_only_a_directory_that_the_first_release_closed_is_opened(tmp_path, found, opened):
    ours, directory = with_modes(tmp_path, file=0o600, **found), [(DROP_INS, "0755")] * opened
    assert modes(ours.takeover()) == [*directory, (DROP_IN, "0644")]
    assert modes(ours.takeover(k3s_disable_method="skip_file")) == directory
    restore = ours.restore()
    assert modes(dataclasses.replace(restore, files=dataclasses.replace(restore.files, undo=[]))) == directory
    for plan in ours.takeover(), restore:
        assert (f"{DROP_INS} on server1" in " ".join(plan.notes)) == (found["directory"] == 0o700 and not opened)


@pytest.mark.parametrize("file", [0o644, 0o640])
def test_modes_that_the_operator_has_set_since_stay(tmp_path, file):
    assert modes(with_modes(tmp_path, 0o700, file).takeover()) == []
