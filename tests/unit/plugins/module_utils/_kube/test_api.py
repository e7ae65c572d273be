from unittest.mock import Mock

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.api import Api


def away_once():
    return {"https://server1:6443": Mock(side_effect=[ConnectionRefusedError(), Mock()])}


def test_an_api_that_is_away_at_first_is_waited_for():
    words = []
    assert (Api(away_once(), "", words.append).endpoint, words) == (
        "https://server1:6443",
        ["Waiting for the API to answer"],
    )


def test_a_way_that_fails_gives_way_to_one_that_works():
    assert Api(away_once() | {"ssh://server1": Mock()}, "").endpoint == "ssh://server1"


def test_without_a_reporter_the_first_failure_is_the_last():
    with pytest.raises(ApiError, match="cannot be reached"):
        Api(away_once(), "")
