import time
from unittest.mock import Mock

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.api import CATCH_UP_SECONDS, Api


def away_once():
    return {"https://server1:6443": Mock(side_effect=[ConnectionRefusedError(), Mock()])}


def test_after_even_a_short_absence_the_nodes_get_the_whole_time_to_catch_up():
    words, started = [], time.time()
    api = Api(away_once(), "", words.append)
    assert (words, api.caught_up_at >= started + CATCH_UP_SECONDS) == (["Waiting for the API to answer"], True)


def test_a_way_that_fails_beside_one_that_works_is_no_absence():
    assert Api(away_once() | {"ssh://server1": Mock()}, "").caught_up_at == 0


def test_without_a_reporter_the_first_failure_is_the_last():
    with pytest.raises(ApiError, match="cannot be reached"):
        Api(away_once(), "")
