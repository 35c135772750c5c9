"""The wheel's `unstick` command behaves as the native binary does."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import unstick

UNSTICK = Path(sys.executable).with_name("unstick")


@pytest.fixture
def wrapper(tmp_path):
    """Runs `unstick` with the shell script `body` as its Terraform."""

    def run(body, *args, **env):
        engine = tmp_path / "terraform"
        engine.write_text(f"#!/bin/sh\n{body}\n")
        engine.chmod(0o700)
        env = {"PATH": os.defpath, "UNSTICK_TERRAFORM": str(engine), **env}
        runs = (
            subprocess.run([program, "output", *args], env=env, cwd=tmp_path, capture_output=True)
            for program in (UNSTICK, engine)
        )
        return [(each.returncode, each.stdout) for each in runs]

    return run


def test_version():
    assert unstick.__version__ in subprocess.check_output([UNSTICK, "-V"], text=True)


def test_arguments_and_exit_code_are_the_engines(wrapper):
    through, plain = wrapper('printf "%s\\n" "$@"; exit 2', "a b", b"\xff", "é")
    assert through == plain
    assert plain[0] == 2


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}, {"LANG": "C.UTF-8"}])
def test_children_see_the_users_environment(wrapper, locale):
    through, plain = wrapper("env | grep -v ^UNSTICK_ | sort", **locale)
    assert through == plain


@pytest.mark.parametrize("name", ["PIPE", "XFSZ", "TERM"])
def test_children_inherit_no_ignored_signal(wrapper, name):
    through, plain = wrapper(f"ulimit -c 0; kill -{name} $$; echo survived")
    assert through[1] == plain[1] == b""


def test_ctrl_c_ends_a_blocked_read(tmp_path):
    os.mkfifo(log := tmp_path / "log")
    with subprocess.Popen(
        [UNSTICK, "explain", log],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        with log.open("w"):  # Returns once the command has opened the other end.
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        assert process.stderr.read() == b""
