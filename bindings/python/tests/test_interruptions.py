"""Ctrl-C, cancellation and crashes lose no resource and make none twice."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

import unstick
from callbacks import ApiError, Script
from unstick import _native

PROGRAM = """
import os, signal, sys, unstick

def create(request):
    request.made("pool-1")
    if sys.argv[2] == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    raise RuntimeError("429 Too Many Requests")

def read(id):
    error = RuntimeError()
    error.status, error.headers = 429, {"Retry-After": "500"}
    raise error

signal.signal(signal.SIGINT, signal.default_int_handler)
unstick.create(create=create, read=read, name="pool", checkpoint=sys.argv[1])
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pool.json"


def resume(path):
    create = Script("a-second-pool")
    outcome = unstick.create(create=create, read=Script("ACTIVE"), name="pool", checkpoint=path)
    assert create.calls == []
    return outcome.id


def test_a_kill_just_after_the_cloud_accepts(path):
    assert (
        subprocess.run([sys.executable, "-c", PROGRAM, path, "die"]).returncode == -signal.SIGKILL
    )
    assert resume(path) == "pool-1"


def test_ctrl_c_in_a_long_sleep(path):
    command = [sys.executable, "-c", PROGRAM, path, "wait"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "waiting for the rate limit" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        assert "interrupted (id pool-1)" in process.stderr.read()
    assert resume(path) == "pool-1"


def test_cancellation_in_a_sleep(path, caplog):
    async def main():
        asleep = asyncio.Event()
        operation = unstick.aio.create(
            create=Script("pool-1"),
            read=Script("CREATING"),
            name="pool",
            checkpoint=path,
            on_event=lambda event: event.step == "sleep" and asleep.set(),
        )
        task = asyncio.create_task(operation)
        await asleep.wait()
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert "interrupted (id pool-1)" in caplog.text
    assert resume(path) == "pool-1"


def test_ctrl_c_in_the_create_itself(path, clock):
    create = Script(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt) as caught:
        unstick.create(create=create, read=None, name="pool", checkpoint=path)
    outcome = caught.value.outcome
    assert (outcome.status, outcome.stop) == ("unverified", "interrupted")
    with pytest.raises(unstick.Unverified):
        resume(path)

    find = Script(unstick.Observation(id="pool-1", token=create.calls[0][0].token))
    outcome = unstick.create(
        create=create, read=Script("ACTIVE"), find=find, name="pool", checkpoint=path
    )
    assert (outcome.id, outcome.adopted, len(create.calls)) == ("pool-1", True, 1)


def test_the_file_is_private_and_nothing_else_is_left(path):
    unstick.create(create=Script("pool-1"), read=None, name="pool", checkpoint=path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_a_refused_create_can_be_run_again(path):
    with pytest.raises(unstick.OperationError):
        unstick.create(create=Script(ApiError(403)), read=None, name="pool", checkpoint=path)
    assert (
        unstick.create(create=Script("pool-1"), read=None, name="pool", checkpoint=path).id
        == "pool-1"
    )


def test_two_runs_cannot_share_a_file(path):
    def create(request):
        with pytest.raises(RuntimeError, match="in use"):
            resume(path)
        return "pool-1"

    assert unstick.create(create=create, read=None, name="pool", checkpoint=path).id == "pool-1"


@pytest.mark.parametrize("content", [b"", b'{"version": 1', b'{"version": 99}', b"\xff\xfe"])
def test_a_damaged_file_stops_everything_and_is_kept(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="cannot resume") as caught:
        resume(path)
    assert str(path) in str(caught.value)
    assert path.read_bytes() == content


def test_a_missing_directory_is_named_before_anything_is_sent(path):
    with pytest.raises(FileNotFoundError, match="directory of checkpoint"):
        resume(path / "absent.json")


def test_a_full_disk_after_the_create_still_reports_the_id(path, monkeypatch):
    def create(request):
        monkeypatch.setattr(os, "fsync", Script(OSError(28, "No space left on device")))
        return "pool-1"

    with pytest.raises(unstick.PartialCreate) as caught:
        unstick.create(create=create, read=Script("ACTIVE"), name="pool", checkpoint=path)
    assert (caught.value.outcome.id, caught.value.outcome.stop) == ("pool-1", "not_saved")
    assert list(path.parent.iterdir()) == [path]


def test_a_create_that_returns_its_whole_response_warns_of_the_resource(caplog):
    with pytest.raises(TypeError, match="not dict") as caught:
        unstick.create(create=Script({"VpcId": "vpc-1"}), read=None)
    assert "the resource may exist" in caught.value.__notes__[0]
    assert "the resource may exist" in caplog.text


def test_ctrl_c_warns_of_an_update_only_once_it_is_sent(caplog):
    for reads, warned in [((), False), (("ACTIVE",), True)]:
        with pytest.raises(KeyboardInterrupt):
            unstick.update("pool", update=Script(None), read=Script(*reads, KeyboardInterrupt()))
        assert ("the update was accepted" in caplog.text) == warned


def test_a_finished_create_with_no_read_returns_the_same_id(path):
    create = Script("pool-1", "pool-2")
    ids = [
        unstick.create(create=create, read=None, name="pool", checkpoint=path).id for _ in range(3)
    ]
    assert ids == ["pool-1"] * 3


def test_a_file_reused_with_another_token_is_refused(path):
    unstick.create(create=Script("pool-1"), read=None, checkpoint=path, token="one")
    with pytest.raises(ValueError, match="another token"):
        unstick.create(create=Script("pool-2"), read=None, checkpoint=path, token="two")


def test_a_callback_with_the_wrong_parameters_spoils_no_checkpoint(path):
    with pytest.raises(TypeError, match=r"called as create\(request\)"):
        unstick.create(create=lambda: "pool-1", read=None, name="pool", checkpoint=path)
    assert not path.exists()


def test_a_panic_is_an_ordinary_exception():
    with pytest.raises(RuntimeError, match="internal error in unstick"):
        _native.panic_for_test()
    assert unstick.classify("429 Too Many Requests").kind == "throttled"
