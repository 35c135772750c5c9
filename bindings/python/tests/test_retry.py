import asyncio
import functools
import inspect
import logging
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import stamina
import tenacity

import unstick
from callbacks import ApiError, Script

pytestmark = pytest.mark.usefixtures("clock")


def decorated(call, **options):
    return unstick.retry(**options)(lambda: call())()


def decorated_async(call, **options):
    @unstick.retry(**options)
    async def function():
        return call()

    return asyncio.run(function())


def block(call, **options):
    for attempt in unstick.retrying(**options):
        with attempt:
            value = call()
    return value


def block_async(call, **options):
    async def main():
        async for attempt in unstick.retrying(**options):
            with attempt:
                value = call()
        return value

    return asyncio.run(main())


@pytest.fixture(params=[decorated, decorated_async, block, block_async])
def retried(request):
    return functools.partial(request.param, op="create")


def test_a_refused_call_is_repeated(retried, clock):
    assert retried(Script(ApiError(429), ApiError(429, headers={"Retry-After": "40"}), 7)) == 7
    assert len(clock.sleeps) == 2
    assert clock.sleeps[1] >= 40


@pytest.mark.parametrize("error", [ApiError(403), ZeroDivisionError()])
def test_a_permanent_or_unknown_error_is_raised_at_once(retried, clock, error):
    with pytest.raises(type(error)) as caught:
        retried(Script(error, "not reached"))
    assert caught.value is error
    assert error.diagnosis.remedy in error.__notes__[0]
    assert clock.sleeps == []


@pytest.mark.parametrize("op", ["create", "delete"])
def test_a_call_that_may_have_happened_is_not_repeated(retried, op):
    with pytest.raises(ApiError, match="may have taken effect"):
        retried(Script(ApiError(504), "twice"), op=op)


@pytest.mark.parametrize(
    "options", [{"op": "read"}, {"op": "delete", "idempotent": True}, {"idempotent": True}]
)
def test_unless_repeating_it_is_harmless(retried, options):
    assert retried(Script(ApiError(504), 7), **options) == 7


def test_it_gives_up_at_the_timeout(retried, clock):
    with pytest.raises(ApiError) as caught:
        retried(Script(ApiError(429)), timeout=timedelta(seconds=20))
    assert clock.now == pytest.approx(20, abs=0.1)
    assert pickle.loads(pickle.dumps(caught.value)).diagnosis.kind == "throttled"


def test_patience_is_per_kind(retried, clock):
    with pytest.raises(ApiError):
        retried(Script(ApiError(429)), patience={"throttled": 5})
    assert clock.now == pytest.approx(5, abs=0.1)


def test_a_failed_refresh_is_raised(retried):
    stale = ApiError(401, "The security token included in the request is expired")
    with pytest.raises(ZeroDivisionError):
        retried(Script(stale, 7), refresh_credentials=Script(ZeroDivisionError()))


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit, asyncio.CancelledError])
def test_an_interruption_passes_through(retried, interruption):
    call = Script(ApiError(429), interruption("429 Too Many Requests"), 7)
    with pytest.raises(interruption):
        retried(call)
    assert len(call.calls) == 2


def test_an_operation_that_gave_up_is_not_started_again(retried):
    create = Script("pool-1")
    with pytest.raises(unstick.PartialCreate) as caught:
        retried(lambda: unstick.create(create=create, read=Script(ApiError(429))))
    assert len(create.calls) == 1
    assert not unstick.may_resend(caught.value, idempotent=True)


def test_an_error_in_handling_another_is_judged_alone():
    try:
        try:
            raise ApiError(429)
        except ApiError:
            1 / 0  # noqa: B018
    except ZeroDivisionError as error:
        assert not unstick.may_resend(error)


def test_events_and_logs_hold_nothing_of_the_error(retried, caplog):
    events = []
    with caplog.at_level(logging.DEBUG, "unstick"):
        error = ApiError(429, "key hunter2", {"Set-Cookie": "hunter2"})
        retried(Script(error, error, 7), on_event=events.append)
    assert [e.step for e in events] == ["sleep", "call", "sleep", "call", "finish"]
    assert [record.unstick for record in caplog.records] == events
    assert [record.levelname for record in caplog.records].count("WARNING") == 1
    assert events[0].kind == "throttled"
    assert "hunter2" not in repr(events) + caplog.text


def test_a_faulty_observer_does_not_stop_the_call(retried, caplog):
    assert retried(Script(ApiError(429), 7), on_event=Script(ZeroDivisionError())) == 7
    assert "on_event failed" in caplog.text


def test_a_throttled_call_slows_its_siblings(clock):
    sent = {}

    @unstick.retry(op="read")
    async def call(name, script):
        sent.setdefault(name, clock.now)
        return script()

    async def main():
        throttled = Script(ApiError(429, headers={"Retry-After": "10"}), 1)
        return await asyncio.gather(call("first", throttled), call("second", Script(2)))

    assert asyncio.run(main()) == [1, 2]
    assert sent["first"] == 0
    assert 10 <= sent["second"] < 11


def test_threads_share_a_retried_function():
    call = unstick.retry(
        lambda script: script(), op="read", timeout=1e9, patience={"throttled": 1e9}
    )
    scripts = [Script(ApiError(429), ApiError(429), n) for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, scripts)) == list(range(200))


def test_a_call_that_succeeds_builds_no_machine(monkeypatch):
    call = unstick.retry(lambda a, *, b: a + b, op="read")
    monkeypatch.delattr("unstick._native.Operation")
    assert call(1, b=2) == 3


def test_methods_keep_their_name_and_signature():
    class Client:
        @unstick.retry(op="read")
        def get(self, id: str):
            return self, id

        @unstick.retry(op="read")
        @classmethod
        def make(cls):
            return cls

    client = Client()
    assert (client.get("a"), Client.make()) == ((client, "a"), Client)
    assert (Client.get.__name__, str(inspect.signature(client.get))) == ("get", "(id: str)")


def test_the_predicate_fits_tenacity_and_stamina():
    adopt_tenacity = tenacity.retry(retry=tenacity.retry_if_exception(unstick.may_resend))
    with stamina.set_testing(True, attempts=5):
        for adopt in (adopt_tenacity, stamina.retry(on=unstick.may_resend)):
            call = Script(ApiError(429), ApiError(504), "twice")
            with pytest.raises(ApiError, match="504"):
                adopt(lambda call=call: call())()


async def coroutine():
    pass


def generator():
    yield


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: unstick.retry(generator), TypeError, "is a generator"),
        (lambda: unstick.retry(ValueError), TypeError, "no exception types"),
        (lambda: unstick.retry(print), TypeError, 'pass op="read"'),
        (lambda: unstick.retry(timeout=5), TypeError, "idempotent=True"),
        (lambda: unstick.retrying(), TypeError, 'pass op="read"'),
        (lambda: unstick.retry(3), TypeError, "must be a function"),
        (lambda: unstick.retry(attempts=3), TypeError, "unknown option 'attempts'.*timeout"),
        (lambda: unstick.retry(print, op="destroy"), ValueError, "delete"),
        (lambda: unstick.retry(print, op="read", timeout=-1), ValueError, "timeout"),
        (
            lambda: unstick.retry(print, op="read", timeout="5m"),
            TypeError,
            "seconds or a timedelta",
        ),
        (lambda: unstick.retry(print, op="read", patience=5), TypeError, "map kinds"),
        (lambda: unstick.retry(print, rules="pack.toml"), TypeError, "Rules.load"),
        (lambda: unstick.retry(print, on_event=coroutine), TypeError, "plain function"),
        (
            lambda: unstick.retry(print, op="read", refresh_credentials=coroutine),
            TypeError,
            "is async",
        ),
        (lambda: unstick.retry(lambda: coroutine(), op="read")(), TypeError, "is async"),
        (lambda: list(unstick.retrying(op="read")), RuntimeError, "with attempt"),
    ],
)
def test_misuse_is_named(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
