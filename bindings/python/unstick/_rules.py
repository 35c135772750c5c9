"""Rule packs, and the questions that rules answer."""

from __future__ import annotations

from . import _native
from ._failure import describe
from ._records import Diagnosis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from enum import Enum
    from os import PathLike

    from ._words import Decision, Intent, Op

_BUILTIN = _native.Rules()


class PackError(ValueError):
    """A rule pack that cannot be used."""

    def __init__(self, file: str, line: int, message: str) -> None:
        super().__init__(file, line, message)
        self.file = file
        self.line = line
        self.message = message

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Rules:
    """The built-in rules, with any packs laid over them. Immutable, and can be pickled."""

    def __init__(self) -> None:
        self._native = _BUILTIN
        self._packs: list[tuple[str, str]] = []

    @staticmethod
    def load(*paths: str | PathLike[str]) -> Rules:
        """The built-in rules under these TOML files. A later file overrides an earlier one."""
        rules = Rules()
        for path in paths:
            with open(path, encoding="utf-8", errors="replace") as file:
                rules = rules.with_pack(file.read(), file=file.name)
        return rules

    def with_pack(self, text: str, *, file: str = "<pack>") -> Rules:
        """These rules with the TOML `text` laid over them. Errors call it `file`."""
        rules = Rules()
        rules._native = self._native.with_pack(file, text)
        rules._packs = [*self._packs, (file, text)]
        return rules

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self._packs,)


def _restore(packs: list[tuple[str, str]]) -> Rules:
    rules = Rules()
    for file, text in packs:
        rules = rules.with_pack(text, file=file)
    return rules


def native(rules: Rules | None) -> _native.Rules:
    if rules is None:
        return _BUILTIN
    if not isinstance(rules, Rules):
        raise TypeError(f"rules must be unstick.Rules.load(path), not {type(rules).__name__}")
    return rules._native


def classify(
    error: BaseException | str | bytes, op: Op | None = None, *, rules: Rules | None = None
) -> Diagnosis:
    """What `error`, an exception or an error's text, means when it comes from `op`."""
    if isinstance(error, bytes):
        error = error.decode(errors="replace")
    if isinstance(error, str):
        return Diagnosis(native(rules).classify(error, op))
    if not isinstance(error, BaseException):
        raise TypeError(f"classify takes an exception or text, not {type(error).__name__}")
    return Diagnosis(native(rules).classify(describe(error), op))


def state_name(state: str | Enum) -> str:
    if type(state) is str:
        return state
    from enum import Enum

    if isinstance(state, Enum):
        return state.value if isinstance(state.value, str) else state.name
    if not isinstance(state, str):
        raise TypeError(f"a state must be a string or an enum, not {type(state).__name__}")
    return state


def decide(
    resource: str, state: str | Enum, intent: Intent, *, rules: Rules | None = None
) -> Decision:
    """What `state` permits for `resource`: a table's name, or a Terraform or Pulumi type."""
    return native(rules).decide(resource, state_name(state), intent)


def may_resend(
    error: BaseException,
    op: Op | None = None,
    *,
    idempotent: bool = False,
    rules: Rules | None = None,
) -> bool:
    """Whether the call that raised `error` is both worth repeating and safe to repeat.

    It fits tenacity's `retry_if_exception` and stamina's `on`.
    """
    if not isinstance(error, BaseException):
        raise TypeError(f"may_resend takes an exception, not {type(error).__name__}")
    if not isinstance(error, Exception):
        return False
    return native(rules).may_resend(describe(error), op, idempotent)
