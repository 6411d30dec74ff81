"""Ranges mean what they mean to npm's own library."""

import json
import os
import random
import subprocess

import pytest

from safefix.ecosystems.node.versions import satisfies
from safefix.managers.npm.commands.program import NpmProgram

ASK = """
const semver = require(process.argv[1]), rows = JSON.parse(require('fs').readFileSync(0))
console.log(JSON.stringify(rows.map(([v, r, p]) => semver.satisfies(v, r, {loose: true, includePrerelease: p}))))
"""


def test_generated_ranges_agree_with_npm():
    home = NpmProgram(os.environ).home
    if home is None:
        pytest.skip("npm's own package cannot be found behind its launcher")
    chance = random.Random(1)

    def version():
        return ".".join(str(chance.randint(0, 2)) for _ in range(3)) + chance.choice(
            ["", "", "", "-0", "-rc.2", "-rc.10"]
        )

    def partial():
        return chance.choice(
            [version(), version(), *(f"{chance.randint(0, 2)}{end}" for end in ("", ".1", ".x", ".0.x"))]
        )

    def part():
        bounded = f">={partial()} {chance.choice(['<', '<=', '< '])}{partial()}"
        return chance.choice(
            [
                bounded,
                "*",
                f"{version()} - {partial()}",
                *(sign + partial() for sign in ("", "^", "~", "<", ">", "<=", "=")),
            ]
        )

    rows = [
        (version(), " || ".join(part() for _ in range(chance.choice([1, 1, 2]))), chance.random() < 0.5)
        for _ in range(6000)
    ]
    answer = subprocess.run(
        ["node", "-e", ASK, home / "node_modules/semver"],
        input=json.dumps(rows),
        text=True,
        capture_output=True,
        check=True,
    )
    differences = [
        row
        for row, expected in zip(rows, json.loads(answer.stdout), strict=True)
        if satisfies(row[0], row[1], with_prereleases=row[2]) != expected
    ]
    assert not differences, differences[:10]
