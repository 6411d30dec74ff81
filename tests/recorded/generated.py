"""Projects made from a seed, which are behind on several fixes. Some fixes need a pin raised or a major step."""

import random

from scenarios.uv_project import pyproject

NAMES = [f"p{index}" for index in range(14)]


def node_generators(chance, publish):
    """`spec` draws a range, and `release` publishes one minor of every package."""

    def spec(newest_minor):
        return f"{chance.choice(['^', '^', '~', ''])}{chance.choice([1, 1, 2])}.{chance.randint(0, newest_minor)}.0"

    def release(minor):
        for index, name in enumerate(NAMES):
            for major in (1, 2):
                below = chance.sample(NAMES[index + 1 : 12], min(max(0, 11 - index), chance.randint(0, 3)))
                peers = {NAMES[13]: f">=1.{chance.randint(0, minor)}.0"} if index < 12 and chance.random() < 0.2 else {}
                dependencies = {child: spec(minor) for child in below}
                publish(f"{name}@{major}.{minor}.0", dependencies=dependencies, peerDependencies=peers)

    return spec, release


def node_project(sandbox, registry, seed, install):
    """`install` locks the project that has been written, and installs it."""
    chance = random.Random(seed)
    spec, release = node_generators(chance, registry.publish)
    release(0)
    web = {"name": "web", "version": "1.0.0", "dependencies": {name: spec(0) for name in chance.sample(NAMES, 3)}}
    root = {"name": "app", "private": True, "workspaces": ["web"], "devDependencies": {NAMES[4]: spec(0)}}
    root["dependencies"] = {name: spec(0) for name in NAMES[:3]}
    sandbox.write({"package.json": root, "web/package.json": web})
    install()
    for minor in (1, 2, 3):
        release(minor)
    for name in chance.sample(NAMES[1:], 6):
        minor = chance.randint(1, 3)
        affected = chance.choice([f"<1.{minor}.0 || >=2.0.0 <2.{minor}.0"] * 3 + [f"<2.{minor}.0"])
        registry.advise(name, affected, chance.choice(["low", "high"]))


def python_project(project, seed):
    chance = random.Random(seed)

    def requirement(name, newest_minor):
        minor = chance.randint(0, newest_minor)
        return name + chance.choice([f">=1.{minor}", f">=1.{minor}", f">=1.{minor},<2", f">=1.0,<1.{minor + 2}"])

    def release(major, minor):
        for index, name in enumerate(NAMES[:10]):
            below = chance.sample(NAMES[index + 1 : 10], min(9 - index, chance.randint(0, 2)))
            project.index.publish(f"{name}@{major}.{minor}", [requirement(child, minor) for child in below])

    release(1, 0)
    declared = [name + chance.choice([">=1", "==1.0", "~=1.0", ">=1,<1.2"]) for name in NAMES[:4]]
    project.sandbox.write({"pyproject.toml": pyproject("app", declared, '[tool.uv.workspace]\nmembers = ["web"]')})
    project.sandbox.write({"web/pyproject.toml": pyproject("web", [f"{NAMES[4]}>=1", f"{NAMES[5]}==1.0"])})
    project.uv("sync", "--all-packages")
    for version in ((1, 1), (1, 2), (1, 3), (2, 0)):
        release(*version)
    for name in chance.sample(NAMES[:10], 5):
        project.osv.advise(name, f"<{chance.choice(['1.1', '1.2', '1.3', '2.0'])}", chance.choice(["low", "high"]))
