import pytest
from werkzeug.exceptions import ServiceUnavailable

from edge_tools.hub.asking import Slots


def test_a_wait_past_the_limit_is_refused_and_a_failure_frees_its_slot():
    slots = Slots(1, "Another waits.")
    with pytest.raises(TimeoutError), slots:
        raise TimeoutError
    with slots, pytest.raises(ServiceUnavailable, match="Another waits"), slots:
        pass
