from queue import Empty

import pytest
from kombu import Connection

from gateway.jobs.app import app
from gateway.jobs.broker import Transport
from gateway.keys import ring

pytestmark = pytest.mark.slow


def test_the_queue_is_this_installations_own():
    assert ring().id in app.amqp.default_queue.name


def test_a_reader_takes_only_whole_messages_of_its_queue_and_each_once(tmp_path):
    folders = {"data_folder_in": tmp_path, "data_folder_out": tmp_path}
    (tmp_path / "0_cut-short.ours.msg").write_text('{"bo')
    with Connection(transport=Transport, transport_options=folders) as broker:
        ours, theirs = broker.SimpleQueue("ours", no_ack=True), broker.SimpleQueue("theirs", no_ack=True)
        for queue, number in ((theirs, 0), (ours, 1), (ours, 2)):
            queue.put({"number": number})
        assert [ours.get_nowait().payload["number"] for _ in range(2)] == [1, 2]
        with pytest.raises(Empty):
            ours.get_nowait()
    assert [path.suffixes for path in tmp_path.iterdir()] == [[".theirs", ".msg"]]
