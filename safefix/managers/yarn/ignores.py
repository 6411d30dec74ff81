"""What `.yarnrc.yml` tells `yarn npm audit` to leave out."""

from collections.abc import Iterator
from pathlib import Path

from safefix.managers.ignore_lists import listed_ignores
from safefix.model.settings import Ignore
from safefix.system.text import read_bytes


def audit_ignores(root: Path) -> Iterator[Ignore]:
    if (file := root / ".yarnrc.yml").is_file():
        data = read_bytes(file, file.name)
        yield from listed_ignores(file.name, data, ("npmAuditIgnoreAdvisories",), patterns=True)
        yield from listed_ignores(file.name, data, ("npmAuditExcludePackages",), of_packages=True)
