"""The manual says what the code does, and each of its examples is checked."""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._checks.catalogue import SEVERITIES
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import VARIABLES, parse_settings
from lab import Lab
from lab.__main__ import build_parser
from manual import PAGE, ROOT, variables_page
from unit import sites
from unit.plays import Plays

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
# The user's own variable in an example, and the names under which the role gives its results.
OTHER_NAMES = {"cluster_dns_ip", "cluster_dns_audit", "cluster_dns_result"}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TEXT, re.DOTALL)


RECIPES = [block for block in blocks("yaml") if block.startswith("cluster_dns_")]
PLAYS = [block for block in blocks("yaml") if block not in RECIPES]
COMMANDS = [words for block in blocks("sh") for line in block.splitlines() if (words := shlex.split(line, True))]


def test_variable_reference_is_current():
    assert PAGE.read_text() == variables_page(), "run make docs"


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.partition(":")[0])
def test_recipe_gives_a_plan(recipe):
    variables = yaml.safe_load(recipe.replace("!unsafe", ""))
    assert parse_settings(variables) != parse_settings({})
    assert sites.k3s().changes(**{name.removeprefix("cluster_dns_"): value for name, value in variables.items()})


def test_plays_pass_the_syntax_check(tmp_path):
    (tmp_path / "plays.yml").write_text("".join(PLAYS))
    command = [Path(sys.executable).with_name("ansible-playbook"), "--syntax-check", tmp_path / "plays.yml"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert len(PLAYS) >= 3
    assert result.returncode == 0, result.stderr


def test_the_fleet_recipe_has_the_limits_that_a_run_names(tmp_path):
    (inventory,) = [block for block in blocks("ini") if "cluster_dns_server_hosts" in block]
    limits = [words[-1] for words in COMMANDS if "--limit" in words]
    assert re.findall(r"--limit (\w+)", Plays(tmp_path, "").attempt(inventory).failure) == limits


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_command_names_only_what_exists(words):
    while "=" in words[0] or words[0] == "sudo":
        words = words[1:]
    program, *arguments = words
    if program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
    elif program.endswith("labctl") and arguments[0] != "exec":
        assert build_parser().parse_args(arguments).verb == arguments[0]
    elif program != "kubectl":
        assert (ROOT / program).exists() or Path(sys.executable).with_name(Path(program).name).exists()
    for word in arguments:
        path = re.sub(r"^clusterdns\.coredns\.(\w+)$", r"playbooks/\1.yml", word)
        assert (ROOT / path).exists() or not path.startswith(("playbooks/", "rbac/", "tests/", "requirements"))


@pytest.mark.parametrize("block", blocks("python"))
def test_python_example_uses_the_labs_real_methods(block):
    used = {
        node.attr for node in ast.walk(ast.parse(block)) if getattr(getattr(node, "value", None), "id", "") == "lab"
    }
    assert used
    assert used <= set(dir(Lab))


def test_every_finding_is_listed_with_its_severity():
    listed = re.findall(
        r"^\| `([a-z-]+)` \| (error|warning|info) \|", (ROOT / "docs/audit.md").read_text(), re.MULTILINE
    )
    assert dict(listed) == SEVERITIES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_names_only_real_variables_files_and_headings(page):
    text = page.read_text()
    assert set(re.findall(r"\bcluster_dns_\w+", text)) <= {*VARIABLES, *OTHER_NAMES}
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        headings = re.findall(r"^#+ (.*)", (page.parent / path if path else page).read_text(), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
