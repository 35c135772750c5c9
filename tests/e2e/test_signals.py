"""However the command is ended, state is saved and nothing is left behind."""

import fcntl
import json
import os
import pty
import select
import signal
import subprocess
import termios
import time

import pytest

APPLY = ("apply", "-auto-approve", "-no-color")
POOL = "google_container_node_pool.pool"
# `slow` runs until it is stopped, or until the file "go" exists.
HCL = """
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = "echo is $((1+1))-running; until [ -e go ]; do sleep 0.05; done"
  }
}
"""
one_engine = pytest.mark.parametrize("engine", ["tofu"])


def assert_clean(ws):
    assert ws.leftover_processes() == []
    assert ws.leftover_files() == []


class Terminal:
    """unstick with a terminal of its own."""

    def __init__(self, ws, *args, columns=100):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, columns))
        self.text = ""
        self.process = ws.start_unstick(
            *args,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def read(self):
        assert select.select([self.master], [], [], 300)[0], self.text
        try:
            chunk = os.read(self.master, 4096)
        except OSError:
            return False
        self.text += chunk.decode(errors="replace")
        return bool(chunk)

    def answer(self, prompt, keys):
        while prompt not in self.text:
            assert self.read(), self.text
        os.write(self.master, keys.encode())

    def finish(self):
        while self.read():
            pass
        os.close(self.master)
        return self.process.wait()


def test_prompts_and_ctrl_c_on_a_terminal(workspace):
    ws = workspace(hcl=HCL + 'variable "name" {}')
    terminal = Terminal(ws, "apply", "-no-color", columns=200)
    terminal.answer("var.name", "typed\n")
    terminal.answer("to approve.", "yes\n")
    terminal.answer("2-running", "\x03")
    assert terminal.finish() == 1
    assert "execution plan. Resource actions" in terminal.text, "it has the terminal's width"
    assert terminal.text.count("Interrupt received") == 1
    assert "Two interrupts" not in terminal.text
    assert "terraform_data.first" in ws.state()
    assert_clean(ws)


@one_engine
def test_ctrl_c_at_the_prompt_applies_nothing(workspace):
    ws = workspace(hcl=HCL)
    terminal = Terminal(ws, "apply")
    terminal.answer("Enter a value:", "\x03")
    assert terminal.finish() == 1
    assert ws.state() == {}
    assert_clean(ws)


@one_engine
def test_waiting_line_is_rewritten_and_ctrl_c_ends_the_wait(workspace, google):
    ws = workspace("node-pool")
    google.gke.stockout("pool-1")
    terminal = Terminal(ws, *APPLY, columns=60)
    while terminal.text.count("\r\x1b[Kunstick: ") < 2:
        assert terminal.read(), terminal.text
    terminal.answer("waiting for", "\x03")
    assert terminal.finish() == 1
    drawn = [line for line in terminal.text.split("\r\x1b[K") if line.startswith("unstick: ")]
    assert all(len(line.removesuffix("^C")) < 60 for line in drawn), drawn
    assert f"untaint {POOL}" in terminal.text
    assert ws.tainted() == [POOL]
    assert_clean(ws)


@pytest.mark.parametrize(
    ("engine", "send", "number"),
    [
        ("terraform", os.kill, signal.SIGINT),
        ("tofu", os.killpg, signal.SIGINT),
        ("tofu", os.kill, signal.SIGTERM),
    ],
)
def test_one_signal_keeps_the_pool_that_is_being_made(workspace, google, send, number):
    ws = workspace("node-pool")
    google.gke.slow_create("pool-1", 600)
    apply = ws.start_unstick(*APPLY)
    google.wait_for("GET", "/operations/")
    send(apply.pid, number)
    result = apply.finish().expect(1)
    assert result.output.count("Interrupt received") == 1
    assert "Two interrupts" not in result.output
    assert POOL in ws.state()
    assert google.gke.created == ["pool-1"]
    assert_clean(ws)


def test_closed_pipe_loses_nothing(workspace):
    ws = workspace(hcl=HCL)
    apply = ws.start_unstick(*APPLY, stdout=subprocess.PIPE)
    while "2-running" not in apply.stdout.readline():
        assert apply.poll() is None
    apply.stdout.close()
    ws.write("go", "")
    assert apply.wait() == 0
    assert len(ws.state()) == 2
    assert_clean(ws)


@one_engine
def test_nothing_follows_a_run_whose_engine_was_killed(workspace, rest):
    ws = workspace("objects", names=["a", "b"])
    ws.plain(*APPLY).expect()
    rest.refuse("DELETE", "/objects/a", 401, "The access token has expired.")
    held = rest.hold("DELETE", "/objects/b")
    destroy = ws.start_unstick("destroy", "-auto-approve", "-json", "--report", "report.json")
    destroy.wait_for_output("apply_errored")
    held.wait()
    [engine] = (pid for pid, line in ws.processes().items() if "/tofu apply" in line)
    os.kill(engine, signal.SIGKILL)
    assert "the engine died" in destroy.finish().expect(137).stderr
    assert json.loads((ws.dir / "report.json").read_text())["runs"] == 2
    assert_clean(ws)


def test_killing_unstick_alone_stops_the_engine_gracefully(workspace):
    ws = workspace(hcl=HCL)
    apply = ws.start_unstick(*APPLY)
    apply.wait_for_output("2-running")
    apply.kill()
    apply.wait()
    deadline = time.monotonic() + 60
    while (ws.dir / ".terraform.tfstate.lock.info").exists():
        assert time.monotonic() < deadline, "the engine never released its lock"
        time.sleep(0.05)
    ws.write("go", "")
    assert "terraform_data.first" in ws.state()
    assert_clean(ws)
