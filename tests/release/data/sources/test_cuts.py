"""A line that breaks is the other side's trouble, and is told as such, whenever it breaks."""

from itertools import count

import pytest

from gateway.errors import Refusal
from release.data.sources import reading
from tests.chaos.network import Cut, Relay, Way
from tests.processes.installation import eventually


@pytest.mark.race
def test_a_line_may_break_at_any_request(world, server):
    server.projects()
    with Relay(server.url.port) as relay:
        connection, codes = server.connect(world, port=relay.port), set()
        for spared in count():
            relay.cut = Cut(Way.RESET, 0, spared=spared)
            try:
                with reading.reader(connection, table="projects", query="", seconds=60) as reader:
                    assert reader.rows(reader.columns).height == 20
                break
            except Refusal as refusal:
                codes.add(refusal.code)
                eventually(lambda: relay.cut is None)
    assert codes == {"database_unreachable", "source_refused", "source_failed"}
