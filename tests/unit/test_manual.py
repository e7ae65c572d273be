"""The manual says what the code does."""

import re

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.corefile import render_corefile
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import VARIABLES, parse_settings
from manual import PAGE, ROOT, variables_page

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
RECIPES = [block for block in BLOCKS if block.startswith("cluster_dns_")]


def test_variable_reference_is_current():
    assert PAGE.read_text() == variables_page(), "run make docs"


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.partition(":")[0])
def test_recipe_is_accepted(recipe):
    settings = parse_settings(yaml.safe_load(recipe.replace("!unsafe", "")))
    assert settings != parse_settings({})
    assert ".:53" in render_corefile(settings, "cluster.local", (1, 12, 3))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_names_only_real_variables_and_files(page):
    text = page.read_text()
    assert set(re.findall(r"\bcluster_dns_\w+", text)) <= {*VARIABLES, "cluster_dns_ip"}
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
