"""The clock and the random seed, in one place so that tests can replace them."""

import os
import time


class Clock:
    def _now(self) -> float:
        return time.monotonic()

    def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def _sleep_async(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    def _seed(self) -> int:
        # Not `random`: a program that seeds it would give all its processes the same jitter.
        return int.from_bytes(os.urandom(4), "big")


current = Clock()
