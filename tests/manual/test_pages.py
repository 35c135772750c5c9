"""Every link leads somewhere, and every block that can run has a test that runs it."""

import re
from collections import Counter

import pytest

from manual.pages import BLOCKS, FAILURES, FENCE, PAGES, REPOSITORY, SHELL_KINDS, read, shell

ALL = None

#: The test that runs a page's blocks in a language, and how many it knows of. Shell blocks are
#: found by SHELL_KINDS, and `text` is for what is only shown.
RUN_BY = {
    ("README.md", "console"): ("tests/manual/test_commands.py", 2),
    ("README.md", "js"): ("bindings/js/test/docs.test.js", ALL),
    ("README.md", "python"): ("bindings/python/tests/test_manual.py", 1),
    ("docs/checks.md", "hcl"): ("crates/unstick-check/tests/check/docs.rs", ALL),
    ("docs/checks.md", "json"): ("crates/unstick-check/tests/check/docs.rs", ALL),
    ("docs/checks.md", "toml"): ("crates/unstick-check/tests/check/docs.rs", 2),
    ("docs/failures/stale-token.md", "hcl"): ("tests/manual/test_commands.py", 1),
    ("docs/js.md", "js"): ("bindings/js/test/docs.test.js", ALL),
    ("docs/lifecycle.md", "python"): ("tests/lifecycle/test_sdk_states.py", 2),
    ("docs/lifecycle.md", "toml"): ("tests/lifecycle/test_sdk_states.py", 1),
    ("docs/middleware.md", "toml"): ("tests/e2e/test_harm_resends.py", 1),
    ("docs/pulumi.md", "python"): ("tests/stacks/engine/test_automation.py", 3),
    ("docs/python.md", "python"): ("bindings/python/tests/test_manual.py", ALL),
    ("docs/rules.md", "toml"): ("crates/unstick-core/tests/error_rules.rs", ALL),
    ("docs/run-task.md", "js"): ("bindings/js/test/runtask/start.test.js", 1),
    ("docs/run-task.md", "markdown"): ("bindings/js/test/runtask/notification.test.js", 1),
    ("docs/terraform.md", "json"): ("tests/e2e/test_wrapper.py", 1),
    ("docs/terraform.md", "toml"): ("tests/e2e/test_wrapper.py", 1),
}

#: Deploying needs an account with Cloudflare or HCP Terraform. The page says that neither was run.
NEEDS_AN_ACCOUNT = re.compile(r"npx wrangler deploy|-var organization=")


def prose(page):
    return FENCE.sub("", read(page))


def links(page):
    """The file and anchor of each relative link."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for target in re.findall(r"\]\((?!\w+:)([^)]+)\)", text):
        path, _, anchor = target.partition("#")
        here = REPOSITORY / page
        yield ((here.parent / path).resolve() if path else here), anchor


def anchors(page):
    """As GitHub derives them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_exist(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {path for path, _ in links("README.md")}
    assert [page for page in PAGES if REPOSITORY / page not in linked] == ["README.md"]


def test_every_runnable_block_is_run():
    found = {block for kind in SHELL_KINDS for block in shell(kind)}
    left = Counter(
        (block.page, block.language)
        for block in BLOCKS
        if block not in found
        and block.language != "text"
        and not (block.page in FAILURES and block.language == "toml")
        and not NEEDS_AN_ACCOUNT.search(block.text)
    )
    assert sorted(left) == sorted(RUN_BY), "run the block in a test, and list it in RUN_BY"
    for (page, language), (test, count) in RUN_BY.items():
        assert page in read(test), f"{test} no longer reads {page}"
        assert count in (ALL, left[page, language]), f"{test} runs {count} {language} of {page}"


@pytest.mark.parametrize("page", FAILURES)
def test_the_tests_that_a_failure_names_exist(page):
    listed = re.findall(r"\(\.\./\.\./(\S+)\): (.*)", read(page).partition("## Tests")[2])
    assert len(listed) >= 3
    for file, names in listed:
        for name in re.findall(r"`(\w+)`", names):
            assert re.search(rf"(def|class) {name}\b", read(file)), f"{file} has no {name}"
