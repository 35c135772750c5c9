"""A Terraform working directory that can reach nothing but simulated clouds."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from clouds import Cloud
from e2e.processes import TIMEOUT, Process, Result, find_processes

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / ".tools/env"
CONFIGS = Path(__file__).parent / "configs"
UNSTICK = Path(os.environ.get("UNSTICK_BIN", REPOSITORY / "target/debug/unstick")).absolute()
ENGINES = ("terraform", "tofu")


class Workspace:
    def __init__(self, engine: str, clouds: Sequence[Cloud] = ()) -> None:
        self.engine = engine
        # Not under TMPDIR, which may be too long for a unix socket's path.
        self.root = Path(tempfile.mkdtemp(prefix="e2e-", dir="/tmp"))
        self.dir, self.tmp, self.home = (self.root / name for name in ("work", "tmp", "home"))
        for directory in (self.dir, self.tmp, self.home):
            directory.mkdir()
        self._processes: list[Process] = []
        self._fence = Cloud()
        self.env = self._base_env() | _fence_env(self._fence)
        for cloud in clouds:
            self.env |= cloud.env

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill_session()
        self._fence.close()
        shutil.rmtree(self.root)

    def copy(self, config: str | Path) -> None:
        """Adds the files of a configuration: a name in configs/, or an absolute path."""
        shutil.copytree(CONFIGS / config, self.dir, dirs_exist_ok=True)

    def write(self, name: str, text: str) -> Path:
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def set_vars(self, **values: object) -> None:
        """Sets input variables for every later command."""
        for name, value in values.items():
            self.env[f"TF_VAR_{name}"] = value if isinstance(value, str) else json.dumps(value)

    def plain(self, *args: str, **options: Any) -> Result:
        return self.run(self.engine, *args, **options)

    def unstick(self, *args: str, **options: Any) -> Result:
        return self.run(UNSTICK, *args, **options)

    def start_plain(self, *args: str, **options: Any) -> Process:
        return self.start(self.engine, *args, **options)

    def start_unstick(self, *args: str, **options: Any) -> Process:
        return self.start(UNSTICK, *args, **options)

    def run(
        self,
        *command: str | Path,
        input: str | None = None,
        timeout: float = TIMEOUT,
        **options: Any,
    ) -> Result:
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.start(*command, **options).finish(input, timeout)

    def start(
        self, *command: str | Path, env: dict[str, str] | None = None, **options: Any
    ) -> Process:
        """`env` adds to the workspace's environment; other options are those of `Popen`."""
        options = {"cwd": self.dir, "env": self.env | (env or {}), **options}
        logs = self.root / f"command-{len(self._processes)}"
        self._processes.append(Process([str(word) for word in command], logs, **options))
        return self._processes[-1]

    def state(self) -> dict[str, dict[str, Any]]:
        """The managed objects in state by address, each with `attributes` and, if it is tainted,
        `status`. A deposed object's address ends in " (deposed KEY)"."""
        text = self.plain("state", "pull").expect().stdout.strip()
        return {
            _address(resource, instance): instance
            for resource in json.loads(text or "{}").get("resources", [])
            if resource["mode"] == "managed"
            for instance in resource["instances"]
        }

    def tainted(self) -> list[str]:
        return [address for address, it in self.state().items() if it.get("status") == "tainted"]

    def assert_plan_is_empty(self, *args: str) -> None:
        self.plain("plan", "-detailed-exitcode", "-input=false", "-no-color", *args).expect()

    def processes(self) -> dict[int, str]:
        """The command lines, by id, of all that was started here and still runs."""
        # A child that has left its session still has its working directory here.
        found = find_processes(lambda pid: self.root in Path(f"/proc/{pid}/cwd").readlink().parents)
        for process in self._processes:
            found |= process.session()
        return found

    def leftover_processes(self, grace: float = 60) -> list[str]:
        """What still runs after it has had `grace` seconds to exit."""
        deadline = time.monotonic() + grace
        while (running := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return list(running.values())

    def leftover_files(self) -> list[Path]:
        """What is in the workspace's TMPDIR."""
        return sorted(self.tmp.rglob("*"))

    def _base_env(self) -> dict[str, str]:
        return {
            "PATH": f"{TOOLS / 'bin'}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "LANG": "C.UTF-8",
            "CHECKPOINT_DISABLE": "1",
            "TF_CLI_CONFIG_FILE": str(_write_cli_config(self.root)),
            "UNSTICK_TERRAFORM": self.engine,
        }


def _fence_env(fence: Cloud) -> dict[str, str]:
    """Sends whatever has no simulated cloud to a server that refuses it, not to its default."""
    return {
        "HTTP_PROXY": fence.url,
        "HTTPS_PROXY": fence.url,
        "NO_PROXY": "127.0.0.1",
        "GCE_METADATA_HOST": fence.address,
        "KUBE_HOST": fence.url,
        "AWS_ENDPOINT_URL": fence.url,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def _write_cli_config(root: Path) -> Path:
    """Mirrors the providers under both engines' registry names, so `init` only links them."""
    source = (TOOLS / "plugins/registry.terraform.io").resolve()
    for package in source.glob("*/*/*/*"):
        for host in ("registry.terraform.io", "registry.opentofu.org"):
            link = root / "mirror" / host / package.relative_to(source)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(package)
    config = root / "cli.tfrc"
    mirror = f'  filesystem_mirror {{\n    path = "{root / "mirror"}"\n  }}\n'
    config.write_text(f"provider_installation {{\n{mirror}}}\n")
    return config


def _address(resource: dict[str, Any], instance: dict[str, Any]) -> str:
    address = ".".join(resource[key] for key in ("module", "type", "name") if key in resource)
    if "index_key" in instance:
        address += f"[{json.dumps(instance['index_key'])}]"
    if "deposed" in instance:
        address += f" (deposed {instance['deposed']})"
    return address
