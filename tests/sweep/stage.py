"""One cloud and one working directory, which hold the resources of a batch."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from e2e.processes import Result as Run
from e2e.workspace import UNSTICK, Workspace
from sweep.catalog import fill
from sweep.injector import Injector, Subject
from sweep.sites import SITES, Site
from sweep.trial import Books

#: Only ends a command that hangs.
_LIMIT = 900
# Every fault passes within a minute, so only a wait that cannot end meets these.
_SETTINGS = """
timeout = 120
patience = { busy = 90, conflict = 90, throttled = 90, transient = 90 }
"""


class Stage:
    def __init__(self, site: Site, workspace: Workspace, subjects: list[Subject], logs: Path):
        self.site, self.subjects = site, subjects
        self._workspace, self._logs = workspace, logs
        self._injector = Injector(site, subjects)
        self._flags = ["-no-color", "-input=false", f"-parallelism={len(subjects) + 10}"]

    def configure(self, revisions: Mapping[str, int]) -> None:
        """`revisions` has one, by name, for each resource that is to exist."""
        blocks = [
            self._block(it, revisions[it.name]) for it in self.subjects if it.name in revisions
        ]
        self._workspace.write("main.tf", "".join(blocks))
        (self._logs / "main.tf").write_text("".join(blocks))

    def rehearse(self, revisions: Mapping[str, int]) -> None:
        """Applies with the plain engine, noting the requests, and checks that nothing is left."""
        self.configure(revisions)
        engine, flags = self._workspace.engine, self._flags
        self._run_armed(engine, "apply", "-auto-approve", "-refresh=false", *flags).expect()
        self.run(engine, "plan", "-detailed-exitcode", *flags).expect()

    def set_up(self, revisions: Mapping[str, int]) -> None:
        self.configure(revisions)
        self.run(self._workspace.engine, "apply", "-auto-approve", *self._flags).expect()

    def apply(self, is_plain: bool) -> tuple[Run, dict[str, Any]]:
        """Returns unstick's report too. The plan is saved first, so its reads meet no fault."""
        engine, report = self._workspace.engine, self._logs / "report.json"
        self.run(engine, "plan", "-out=tfplan", "-refresh=false", *self._flags).expect()
        command: list[str | Path] = [engine] if is_plain else [UNSTICK, "--report", report]
        run = self._run_armed(*command, "apply", *self._flags, "tfplan")
        return run, json.loads(report.read_text()) if report.exists() else {}

    def books(self, subject: Subject) -> Books:
        """A copy, as plain data."""
        books = self.site.books(subject.type, subject.values)
        return list(json.loads(json.dumps(books, default=str)))

    def state(self) -> dict[str, dict[str, Any]]:
        """By address. Read from the file, which saves a run of the engine."""
        path = self._workspace.dir / "terraform.tfstate"
        state = json.loads((path.exists() and path.read_text()) or "{}")
        resources = (it for it in state.get("resources", []) if it["instances"])
        return {f"{it['type']}.{it['name']}": it["instances"][0] for it in resources}

    def unsettled(self) -> dict[str, str]:
        """What a plain plan would do to each address, or why it cannot be planned."""
        run = self.run(self._workspace.engine, "plan", "-detailed-exitcode", "-json", *self._flags)
        found = {}
        for line in map(json.loads, run.stdout.splitlines()):
            if line["type"] == "planned_change":
                found[line["change"]["resource"]["addr"]] = line["change"]["action"]
            elif line["type"] == "diagnostic" and line["@level"] == "error":
                found[line["diagnostic"].get("address", "")] = f"fail: {line['@message']}"
        assert "" not in found and bool(found) == bool(run.code), f"the plan failed:\n{run.output}"
        return found

    def run(self, *command: str | Path) -> Run:
        run = self._workspace.run(*command, timeout=_LIMIT)
        with (self._logs / "output.log").open("a") as log:
            log.write(f"$ {' '.join(run.args)}\n{run.output}")
            log.write(f"[exit {run.code} after {run.seconds:.0f} s]\n\n")
        return run

    def _run_armed(self, *command: str | Path) -> Run:
        self._injector.arm()
        try:
            return self.run(*command)
        finally:
            self._injector.disarm()
            self._log_requests()

    def _block(self, subject: Subject, revision: int) -> str:
        body = fill(subject.type.hcl, subject.values | {"rev": revision})
        if subject.trial and subject.timeout:
            keys = self.site.timeouts(subject.trial)
            body += (
                "timeouts {\n" + "".join(f'{key} = "{subject.timeout}s"\n' for key in keys) + "}\n"
            )
        return f'resource "{subject.type.name}" "{subject.name}" {{\n{body}}}\n\n'

    def _log_requests(self) -> None:
        with (self._logs / "requests.log").open("a") as log:
            for subject in self.subjects:
                log.write(f"{subject.name}: {subject.trial or subject.type.name}\n")
                for step, request in subject.requests:
                    at = request.at - subject.requests[0][1].at
                    mark = "  <- the fault" if request is subject.struck else ""
                    log.write(f"  {at:5.1f} {step.signature} {request.status}{mark}\n")


@contextmanager
def open_stage(subjects: list[Subject], engine: str, logs: Path, resends: bool) -> Iterator[Stage]:
    """With `resends`, the provider keeps its default retries."""
    provider = subjects[0].type.provider
    site = SITES[provider]()
    logs.mkdir(parents=True, exist_ok=True)
    with site.cloud, Workspace(engine, [site.cloud]) as workspace:
        for subject in subjects:
            subject.values["name"] = subject.name
            site.provide(subject.type, subject.values)
        settings = f"{site.settings}\n{'' if resends else site.no_retries}"
        workspace.write("provider.tf", f'provider "{provider}" {{\n{settings}\n}}\n')
        workspace.write("unstick.toml", _SETTINGS)
        stage = Stage(site, workspace, subjects, logs)
        stage.run(engine, "init", "-no-color", "-input=false").expect()
        yield stage
