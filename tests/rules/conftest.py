import pytest

from safefix.managers.discovery import find_projects
from safefix.rules.reader import read_rules
from safefix.settings.loader import load_settings
from tests.rules.projects import write_project

WORKSPACES = ("apps/desktop", "apps/mobile", "web", "packages/ui")


@pytest.fixture(autouse=True)
def no_user_settings(tmp_path_factory, monkeypatch):
    home = str(tmp_path_factory.getbasetemp() / "home")
    for name in ("HOME", "XDG_CONFIG_HOME", "HERMES_HOME"):
        monkeypatch.setenv(name, home)


@pytest.fixture
def project(tmp_path):
    """Writes files into a monorepo, and returns its root."""
    return lambda files: write_project(tmp_path, files, WORKSPACES)


@pytest.fixture
def read(project):
    """The RuleSet of a monorepo with these files."""

    def rules_of(files):
        root = project(files)
        return read_rules(find_projects(root), load_settings(root, {}))

    return rules_of


@pytest.fixture
def labels(read):
    return lambda files: {rule.label for rule in read(files).rules}


@pytest.fixture
def verdicts(read):
    """The labels of the rules that are enforced, and of the proposals after a question mark."""

    def labels_of(files):
        rules = read(files)
        return {rule.label for rule in rules.rules} | {f"?{rule.label}" for rule in rules.proposals}

    return labels_of
