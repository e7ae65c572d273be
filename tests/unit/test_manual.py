"""The manual says what the code does, and each of its examples is checked."""

import ast
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import VARIABLES, parse_settings
from lab import Lab
from lab.__main__ import build_parser
from lab.machine import ansible_environment
from manual import REFERENCE, ROOT, generated_pages
from unit import sites
from unit.plays import Plays

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("roles/*/README.md"))]
LINKING = [*PAGES, ROOT / "CHANGELOG.md", *sorted(REFERENCE.glob("*.rst"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
# The names under which the role gives its results, and that of its page.
OTHER_NAMES = {"cluster_dns_role", "cluster_dns_audit", "cluster_dns_result"}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TEXT, re.DOTALL)


RECIPES = [block for block in blocks("yaml") if block.startswith("cluster_dns_")]
PLAYS = [block for block in blocks("yaml") if block not in RECIPES]
COMMANDS = [words for block in blocks("sh") for line in block.splitlines() if (words := shlex.split(line, True))]


def name_of(page):
    return str(page.relative_to(ROOT))


def test_the_reference_is_current_and_has_nothing_private():
    pages = generated_pages()
    files = [*REFERENCE.glob("*.rst"), REFERENCE / "findings.md"]
    assert {file.name: file.read_text() for file in files} == pages, "run make docs"
    assert [name for name in pages if name.startswith("_")] == []
    entry_points = set(re.findall(r"^Entry point ``(\w+)``", "\n".join(pages.values()), re.MULTILINE))
    assert entry_points == {"main", *(each.stem for each in ROOT.glob("playbooks/*.yml"))} - {"site"}


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.partition(":")[0])
def test_recipe_gives_a_plan(recipe):
    variables = yaml.safe_load(recipe.replace("!unsafe", ""))
    assert parse_settings(variables) != parse_settings({})
    assert sites.k3s().changes(**{name.removeprefix("cluster_dns_"): value for name, value in variables.items()})


def test_plays_pass_the_syntax_check(tmp_path):
    (tmp_path / "plays.yml").write_text("".join(PLAYS))
    command = [Path(sys.executable).with_name("ansible-playbook"), "--syntax-check", tmp_path / "plays.yml"]
    environment = os.environ | ansible_environment(ROOT)
    result = subprocess.run(command, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert len(PLAYS) >= 3
    assert result.returncode == 0, result.stderr


def test_the_fleet_recipe_has_the_limits_that_a_run_names(tmp_path):
    (inventory,) = [block for block in blocks("ini") if "cluster_dns_server_hosts" in block]
    (limit,) = [words[-1] for words in COMMANDS if "--limit" in words]
    assert re.findall(r"--limit (\w+)", Plays(tmp_path, "").attempt(inventory).failure) == [limit, "west"]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_command_names_only_what_exists(words):
    while "=" in words[0] or words[0] == "sudo":
        words = words[1:]
    program, *arguments = words
    if program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
    elif program.endswith("labctl") and arguments[0] != "exec":
        assert build_parser().parse_args(arguments).verb == arguments[0]
    elif program not in ("kubectl", "python3"):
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


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_page_names_only_real_variables(page):
    assert set(re.findall(r"\bcluster_dns_\w+", page.read_text())) <= {*VARIABLES, *OTHER_NAMES}


def links_of(page):
    """Those that lead into the collection, each as its file and its anchor."""
    # In reStructuredText, a target that ends in an underscore is a label on the same page.
    pattern = r"\]\(([^)]*)\)" if page.suffix == ".md" else r"<([^>]*[^_>])>`_"
    targets = (each.partition("#") for each in re.findall(pattern, page.read_text()) if not each.startswith("http"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _sign, anchor in targets]


def anchors_of(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings] + re.findall(
        r'id="(.*?)"', text
    )


@pytest.mark.parametrize("page", LINKING, ids=name_of)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in links_of(page):
        assert target.is_file()
        assert not anchor or anchor in anchors_of(target)


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {target for target, _anchor in links_of(page) if target in LINKING} - set(reached)
    assert {page for page in LINKING if "docs" in page.relative_to(ROOT).parts} <= set(reached)


def test_the_code_names_only_pages_that_exist():
    sources = [path for directory in ("plugins", "tests") for path in (ROOT / directory).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readmes_figures_are_the_benchmarks():
    rows = re.findall(r"^\| (.*?) \| ([\d,]+) \| (\d+) \|$", (ROOT / "README.md").read_text(), re.MULTILINE)
    figures = (ROOT / "docs/development/benchmarks.md").read_text()
    assert rows
    for layout, failed, seconds in rows:
        assert re.search(rf"^\| {layout} +\| {failed} / [\d,]+ / {seconds} s", figures, re.MULTILINE), layout
