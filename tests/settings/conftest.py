import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from platformdirs import user_config_path

from safefix.settings.loader import explain_settings, load_settings


@dataclass
class Machine:
    root: Path
    user_file: Path
    hermes: Path

    def write(self, path, content):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def load(self, flags=None):
        return load_settings(self.root, flags or {})

    def explain(self, key, flags=None):
        return next(setting for setting in explain_settings(self.root, flags or {}) if setting.key == key)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty project, on a machine without settings."""
    for name in list(os.environ):
        if name.startswith(("SAFEFIX_", "HERMES_", "XDG_")):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "WIN_PD_OVERRIDE_APPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("HERMES_HOME", str(home / ".hermes"))
    user_file = user_config_path("safefix", appauthor=False, roaming=True) / "safefix.toml"
    if not user_file.is_relative_to(home):
        pytest.skip("this version of platformdirs cannot be pointed away from the real user's settings")
    (tmp_path / "project").mkdir()
    return Machine(tmp_path / "project", user_file, home / ".hermes")
