"""The core's closed sets of words, for type checkers."""

from typing import Literal

Kind = Literal[
    "throttled",
    "transient",
    "busy",
    "conflict",
    "propagation",
    "in_use",
    "capacity",
    "stale_credentials",
    "already_exists",
    "not_found",
    "wait_timeout",
    "failed_state",
    "quota",
    "denied",
    "invalid",
    "unknown",
]
Op = Literal["create", "update", "delete", "read", "init"]
Effect = Literal["refused", "may_have_happened"]
Action = Literal["retry", "wait", "refresh", "drain", "adopt", "inspect", "done", "stop"]
Intent = Literal["create", "update", "delete", "use"]
Decision = Literal["proceed", "wait", "force", "done", "fail"]
Status = Literal["done", "partial", "unverified", "failed"]
Stop = Literal[
    "permanent",
    "deadline",
    "unsafe_to_resend",
    "state",
    "blocked",
    "not_ours",
    "credentials",
    "missing",
    "no_evidence",
    "resent",
    "not_saved",
    "bad_answer",
    "interrupted",
]
