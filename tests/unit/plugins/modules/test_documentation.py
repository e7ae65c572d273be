import importlib

import pytest
import yaml
from ansible_collections.kubernetes.core.plugins.module_utils.args_common import AUTH_ARG_SPEC
from unit.builders import ROOT

PLUGINS = "ansible_collections.clusterdns.coredns.plugins"
PUBLIC = sorted(path.stem for path in (ROOT / "plugins/modules").glob("[a-z]*.py"))


class Declared(Exception):
    """Carries a module's argument spec out of its main function."""


def essentials(options):
    return {
        name: {key: option.get(key) for key in ("type", "elements", "default", "choices", "required")}
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", PUBLIC)
def test_the_documented_options_are_the_accepted_ones(name, monkeypatch):
    def declare(spec, **_constraints):
        raise Declared(spec)

    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    monkeypatch.setattr(module, "AnsibleModule", declare)
    with pytest.raises(Declared) as declared:
        module.main()
    (accepted,) = declared.value.args

    documentation = yaml.safe_load(module.DOCUMENTATION)
    documented = documentation.get("options", {})
    for fragment in documentation.get("extends_documentation_fragment", []):
        if fragment == "kubernetes.core.k8s_auth_options":
            documented |= AUTH_ARG_SPEC
        else:
            source = importlib.import_module(f"{PLUGINS}.doc_fragments.{fragment.rpartition('.')[2]}")
            documented |= yaml.safe_load(source.ModuleDocFragment.DOCUMENTATION)["options"]
    assert essentials(documented) == essentials(accepted)
