from contextlib import ExitStack

import pytest

from clouds import Aws, Azure, Backend, Google, Kubernetes, Rest
from e2e.workspace import ENGINES, Workspace

CLOUDS = ("aws", "azure", "backend", "google", "kubernetes", "rest")


@pytest.fixture(params=ENGINES)
def engine(request):
    """Both engines, unless the test says `@pytest.mark.parametrize("engine", ["tofu"])`."""
    return request.param


@pytest.fixture
def google():
    with Google() as cloud:
        yield cloud


@pytest.fixture
def kubernetes():
    with Kubernetes() as cloud:
        yield cloud


@pytest.fixture
def aws():
    with Aws() as cloud:
        yield cloud


@pytest.fixture
def azure():
    with Azure() as cloud:
        yield cloud


@pytest.fixture
def rest():
    with Rest() as cloud:
        yield cloud


@pytest.fixture
def backend():
    with Backend() as cloud:
        yield cloud


@pytest.fixture
def workspace(request, engine):
    """Makes initialised workspaces, wired to the clouds whose fixtures the test uses.

    `config` names a directory in configs/, `hcl` is added as inline.tf, and the other keywords
    set input variables.
    """
    clouds = [request.getfixturevalue(name) for name in CLOUDS if name in request.fixturenames]
    with ExitStack() as stack:

        def make(config=None, *, hcl=None, init=True, **variables):
            made = stack.enter_context(Workspace(engine, clouds))
            if config:
                made.copy(config)
            if hcl:
                made.write("inline.tf", hcl)
            made.set_vars(**variables)
            if init:
                made.plain("init", "-input=false", "-no-color").expect()
            return made

        yield make
