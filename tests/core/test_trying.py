"""Trying upgrades: the search for those that pass, and a transaction that is rolled back on purpose."""

import random
import signal

import pytest

from safefix.model.passing import keep_passing
from safefix.stages.apply import changing
from safefix.system import interrupts

UPGRADES = [str(number) for number in range(30)]


@pytest.mark.parametrize("seed", range(30))
def test_what_is_kept_has_passed_and_what_is_dropped_fails_beside_it(seed):
    chance = random.Random(seed)
    clashes = [set(chance.sample(UPGRADES, chance.randint(1, 2))) for _ in range(chance.randint(0, 5))]

    def failure(chosen):
        return next((clash for clash in clashes if clash <= chosen), None)

    passing = keep_passing(UPGRADES, set, failure)
    assert passing.result == set(passing.kept) == set(UPGRADES) - passing.dropped.keys()
    assert failure(passing.result) is None
    assert all(failure(passing.result | {each}) for each in passing.dropped)


@pytest.mark.parametrize("bad", [None, *UPGRADES])
def test_one_bad_upgrade_among_thirty_takes_few_trials(bad):
    trials = []
    keep_passing(UPGRADES, set, lambda chosen: trials.append(chosen) or (bad in chosen or None))
    assert len(trials) <= (7 if bad else 1)


def test_where_all_fail_each_is_tried_about_once():
    trials = []
    assert len(keep_passing(UPGRADES, set, lambda chosen: trials.append(chosen) or "fails").dropped) == len(UPGRADES)
    assert len(trials) <= len(UPGRADES) + 10


def test_a_change_can_be_tried_twice_and_signals_then_work_again(tmp_path):
    file = tmp_path / "package.json"
    file.write_bytes(b"old")
    with interrupts.interruptible():
        for new in (b"first", b"second"):
            with changing(tmp_path, [file.name], [], [], lambda _: 0, keep=lambda: False) as transaction:
                transaction.write({file.name: new})
                assert file.read_bytes() == new
            assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(file, b"old")]
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
