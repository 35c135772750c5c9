"""`up` against a scripted stack, for what needs no engine. `../engine` has the real runs."""

import logging
from types import SimpleNamespace

import pytest
from pulumi import automation as auto

import unstick.pulumi
from unstick.testing import fake_clock

URN = "urn:pulumi:dev::app::x:y:Z::it"


class ScriptedStack:
    """Each `up` fails with the next of `errors`, and succeeds once there are none."""

    name = "dev"

    def __init__(self, *errors, pending=()):
        self.errors, self.pending, self.runs = list(errors), pending, 0

    def get_all_config(self):
        return {}

    def export_stack(self):
        steps = [{"resource": {"urn": URN}, "type": verb} for verb in self.pending]
        return SimpleNamespace(deployment={"pending_operations": steps})

    def preview(self, on_event=None, run_program=None):
        pass

    def up(self, on_event=None, run_program=None):
        self.runs += 1
        if self.errors:
            raise auto.CommandError(auto.CommandResult("", self.errors.pop(0), 255))
        return "result"


def test_a_lock_is_waited_for_and_stale_credentials_are_refreshed(caplog):
    stack = ScriptedStack(
        "error: the stack is currently locked by 1 lock(s)",
        "ExpiredToken: The security token included in the request is expired",
    )
    refreshes = []
    with fake_clock(), caplog.at_level(logging.INFO, "unstick"):
        result = unstick.pulumi.up(stack, refresh_credentials=lambda: refreshes.append(stack.runs))
    assert (result, stack.runs, refreshes) == ("result", 3, [2])
    reports = [(record.unstick.step, record.unstick.kind) for record in caplog.records]
    assert reports == [("sleep", "busy"), ("refresh_credentials", "stale_credentials")]


def test_nothing_runs_while_another_update_has_a_create_pending(caplog):
    stack = ScriptedStack(pending=["creating"])
    with fake_clock(), pytest.raises(unstick.pulumi.StackError, match="clear-pending") as caught:
        unstick.pulumi.up(stack, timeout=60)
    assert (stack.runs, [fault.status for fault in caught.value.faults]) == (0, ["unverified"])
    assert "waiting for another update to finish a create" in caplog.text
