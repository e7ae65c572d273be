import json
import subprocess
import sys

from ansible_collections.clusterdns.coredns.plugins.plugin_utils._host_code import host_code
from unit.builders import ROOT


def call(job, request):
    """With the standard library alone, as on a host."""
    source = (ROOT / "plugins/modules/_on_host.py").read_text()
    source = source.replace("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", json.dumps(host_code(job) | {"request": request}))
    return json.loads(subprocess.run([sys.executable, "-IS"], input=source, text=True, stdout=subprocess.PIPE).stdout)


def test_a_survey_brings_all_its_code_and_takes_any_text_as_text(tmp_path):
    (path := tmp_path / 'a"""\\ü').write_text("content")
    assert call("survey", {"patterns": [str(path)], "directories": []})["value"]["patterns"] == {
        str(path): {str(path): "content"}
    }


def test_a_probe_brings_all_its_code():
    assert call("probe", {"nodes": {}, "other_names": {}, "expected_node": ""}) == {
        "changed": False,
        "value": {"node": ""},
    }
