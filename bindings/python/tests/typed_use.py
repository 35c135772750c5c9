"""Checked by mypy and never run. In strict mode, an ignore that is not needed is an error."""

from typing_extensions import assert_type

import unstick


@unstick.retry(idempotent=True)
def plain(size: int) -> str:
    return str(size)


@unstick.retry(op="read", timeout=5)
async def read(id: str) -> str | None:
    return id


async def right() -> None:
    assert_type(plain(1), str)
    assert_type(await read("a"), str | None)
    try:
        made = await unstick.aio.create(create=lambda r: r.token, read=read, patience={"busy": 3})
        assert_type(made.id, str)
    except unstick.PartialCreate as error:
        assert_type(error.outcome.id, str)


def wrong() -> None:
    plain("1")  # type: ignore[arg-type]
    unstick.classify("text", "destroy")  # type: ignore[arg-type]
    print(unstick.classify("text").knd)  # type: ignore[attr-defined]
    unstick.wait("a", read=read)  # type: ignore[arg-type]
    unstick.wait("a", read=lambda id: None, timout=3)  # type: ignore[call-arg]
