"""The Molecule scenarios, each on the lab's controller."""

import pytest
from lab.machine import CHECKOUT


@pytest.mark.parametrize(("scenario", "shape"), [("default", (2, 0)), ("own_play", (1, 1))])
def test_scenario(keeper, scenario, shape):
    lab = keeper.fresh(servers=shape[0], agents=shape[1])
    # Molecule finds the shared config by itself only in a git checkout.
    command = ["nice", "molecule", "--base-config", ".config/molecule/config.yml", "test", "--scenario-name", scenario]
    result = lab.exec(command, cwd=CHECKOUT, timeout=1200)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout + result.stderr
