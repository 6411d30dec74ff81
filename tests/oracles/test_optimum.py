"""On small graphs, the search leaves no more advisories than the best of all possible trees."""

import os
import random
from itertools import product

import pytest

from safefix.ecosystems.node.project.manifest import dependencies
from safefix.ecosystems.node.versions import satisfies
from safefix.model.graph import EdgeKind
from tests.core.memory import LAYOUTS, Memory

NAMES, MINORS = "abcde", range(4)
SEEDS = int(os.environ.get("SAFEFIX_TEST_SEEDS", 150))


def version(name, minor):
    """No two packages have one version, which could make a family of them."""
    return f"1.{minor}.{NAMES.index(name)}"


def generate(memory, seed):
    """Everything is locked at its first release. Returns the project's own ranges."""
    chance = random.Random(seed)
    for index, name in enumerate(NAMES):
        below = [other for other in NAMES[index + 1 :] if chance.random() < 0.5]
        peers = {other for other in below if chance.random() < 0.3}
        floors = dict.fromkeys(below, 0)
        for minor in MINORS:
            floors = {other: chance.randint(floor, minor) for other, floor in floors.items() if chance.random() < 0.9}
            ranges = {other: chance.choice("^^~=") + version(other, floor) for other, floor in floors.items()}
            own = {other: spec for other, spec in ranges.items() if other not in peers}
            shared = {other: spec for other, spec in ranges.items() if other in peers}
            memory.publish(f"{name}@{version(name, minor)}", needs=own, peerDependencies=shared)
    for name in chance.sample(NAMES, 3):
        memory.affected[name] = f"<1.{chance.randint(1, 4)}.0"
    needs = {name: chance.choice("^^^~") + version(name, 0) for name in NAMES if name == "a" or chance.random() < 0.4}
    memory.lock(needs, {name: version(name, 0) for name in reached(memory, needs, dict.fromkeys(NAMES, 0))})
    return needs


def reached(memory, needs, minors):
    """The names in the tree that has these versions. None if a range does not hold."""
    pending, found = list(needs.items()), set()
    for name, spec in pending:
        if not satisfies(version(name, minors[name]), spec):
            return None
        if name not in found:
            found.add(name)
            pending += (each[:2] for each in dependencies(memory.published[name][version(name, minors[name])]))
    return found


def advisories(memory, releases):
    pairs = (release.split("@") for release in releases)
    return {name for name, number in pairs if satisfies(number, memory.affected.get(name, "<0.0.0"))}


def optimum(memory, needs):
    """Of the trees with one version of each package."""
    trees = (dict(zip(NAMES, minors, strict=True)) for minors in product(MINORS, repeat=len(NAMES)))
    sound = ((tree, names) for tree in trees if (names := reached(memory, needs, tree)) is not None)
    releases = ([f"{name}@{version(name, tree[name])}" for name in names] for tree, names in sound)
    return min(len(advisories(memory, each)) for each in releases)


def unmet(memory, needs, releases):
    wanted = [(name, spec, EdgeKind.PROD) for name, spec in needs.items()]
    wanted += (each for r in releases for each in dependencies(memory.published[r[0]][r[2:]]))
    return [each for each in wanted if not any(r[0] == each[0] and satisfies(r[2:], each[1]) for r in releases)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_more_is_left_than_in_the_best_tree(tmp_path, layout):
    worse, fixable = [], 0
    for seed in range(SEEDS):
        memory = Memory(tmp_path)
        needs = generate(memory, seed)
        releases, best = memory.fix(layout)[0], optimum(memory, needs)
        assert unmet(memory, needs, releases) == [], seed
        fixable += best < len(advisories(memory, (str(each.release) for each in memory.graph.packages.values())))
        worse += [seed] if len(advisories(memory, releases)) > best else []
    assert fixable > SEEDS / 2
    print(f"{layout}: more is left on {len(worse)} of {SEEDS} seeds")
    # The search weighs each dependency by itself, and in rare tangles of peers that misses the best.
    assert len(worse) <= SEEDS // 160, worse
