import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from safefix.model.errors import InputError
from safefix.system.transaction import Footprint, Transaction, recover
from scenarios.tmpfs import CannotMountError, fill, small_disk, use_up_inodes

FOOTPRINTS = [
    Footprint(
        "tree", linked=["tree/a", "tree/a/inner", "tree/gone"], copied=["tree/record"], listed=["tree", "tree/@new"]
    ),
    Footprint("other/tree"),
]
# As version 1 of the format is written. It must go on loading.
STORED_JOURNAL = {
    "safefix": "journal",
    "format": 1,
    "stores": [".safefix/snapshot"],
    "saved": [{"path": "tree/a", "backup": ".safefix/snapshot/0", "home": "tree", "digests": []}],
    "listings": {"tree": ["a", "gone", "record"]},
}


class Killed(BaseException):
    pass


def begin(sandbox):
    sandbox.write({"lock": "old", "tree/a/file": "old", "tree/a/inner/file": "old", "tree/gone/file": "old"})
    sandbox.write({"tree/record": "old", "other/kept": ""})
    before, transaction = sandbox.fingerprint(), Transaction(sandbox.root)
    transaction.begin(["lock"], FOOTPRINTS)
    transaction.write({"lock": b"new"})
    (sandbox.root / "tree/a").rename(sandbox.root / "tree/.a-retired")
    shutil.rmtree(sandbox.root / "tree/gone")
    sandbox.write({"tree/a/file": "half", "tree/@new/b/file": "new", "tree/record": "new", "other/tree/c": "new"})
    return before, transaction


def test_a_rollback_can_be_killed_at_any_step_and_run_again(sandbox, monkeypatch):
    for survives in itertools.count():
        before, _ = begin(sandbox)
        calls = itertools.count()

        def mortal(real, survives=survives, calls=calls):
            def call(*arguments, **options):
                if next(calls) >= survives:
                    raise Killed
                return real(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("replace", "unlink", "rmdir"):
                patch.setattr(os, name, mortal(getattr(os, name)))
            try:
                recover(sandbox.root)
                was_killed = False
            except Killed:
                was_killed = True
        recover(sandbox.root)
        assert sandbox.fingerprint() == before
        if not was_killed:
            break
    assert survives > 10
    assert not (sandbox.root / ".safefix").exists()


def test_a_filesystem_without_hard_links_gets_copies(sandbox, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no hard links here")

    monkeypatch.setattr(os, "link", refuse)
    before, transaction = begin(sandbox)
    transaction.roll_back()
    assert sandbox.fingerprint() == before


def test_a_rollback_needs_no_free_byte_and_no_free_inode(sandbox, tmp_path):
    try:
        with small_disk(tmp_path / "disk", megabytes=2, inodes=200) as disk:
            sandbox.root = disk / "project"
            before, transaction = begin(sandbox)
            fill(disk)
            use_up_inodes(disk)
            transaction.roll_back()
            assert sandbox.fingerprint() == before
    except CannotMountError as error:
        pytest.skip(str(error))


def test_recovery_spares_a_file_that_was_edited_since(sandbox):
    begin(sandbox)
    sandbox.write({"lock": "the user's own"})
    assert recover(sandbox.root) == ["lock"]
    assert (sandbox.root / "lock").read_text() == "the user's own"
    assert (sandbox.root / "tree/a/file").read_text() == "old"


def test_a_commit_leaves_no_snapshot(sandbox):
    begin(sandbox)[1].commit()
    assert (sandbox.root / "lock").read_text() == "new"
    assert not (sandbox.root / ".safefix").exists()


def test_a_stored_journal_is_recovered_and_a_newer_one_is_left_alone(sandbox):
    sandbox.write({"tree/a/file": "new", "tree/b/file": "new", ".safefix/snapshot/0/file": "old"})
    sandbox.write({".safefix/journal.json": STORED_JOURNAL | {"format": 2}})
    with pytest.raises(InputError, match="newer safefix"):
        recover(sandbox.root)
    sandbox.write({".safefix/journal.json": STORED_JOURNAL})
    assert recover(sandbox.root) == []
    assert [path.read_text() for path in sandbox.root.rglob("file")] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="making a symbolic link needs a privilege")
@pytest.mark.parametrize("folder", ["../outside", "link"])
def test_a_journal_that_came_with_a_checkout_cannot_reach_outside(sandbox, folder):
    sandbox.write(
        {"../outside/precious": "", ".safefix/journal.json": json.dumps(STORED_JOURNAL | {"listings": {folder: []}})}
    )
    (sandbox.root / "link").symlink_to(Path("../outside"))
    with pytest.raises(InputError):
        recover(sandbox.root)
    assert (sandbox.root / "../outside/precious").exists()
