import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from safefix.model.errors import InputError, RollbackError
from safefix.system import recovery
from safefix.system.transaction import Footprint, Transaction
from scenarios.tmpfs import CannotMountError, fill, small_disk, use_up_inodes

FOOTPRINTS = [
    Footprint(
        "node_modules",
        linked=["node_modules/a", "node_modules/a/inner", "node_modules/gone"],
        copied=["node_modules/record"],
        listed=["node_modules", "node_modules/@new"],
    ),
    Footprint("other/node_modules"),
]
# As version 1 of the format is written. It must go on loading.
STORED_JOURNAL = {
    "safefix": "journal",
    "format": 1,
    "stores": [".safefix/snapshot"],
    "saved": [{"path": "node_modules/a", "backup": ".safefix/snapshot/0", "home": "node_modules", "digests": []}],
    "listings": {"node_modules": ["a", "gone", "record"]},
}


def recover(root):
    return recovery.recover(root, recovery.ManagedNames(["manifest"], ["lock"], ["node_modules", ".venv"]))


class Killed(BaseException):
    pass


def begin(sandbox):
    sandbox.write(
        {
            "lock": "old",
            "node_modules/a/file": "old",
            "node_modules/a/inner/file": "old",
            "node_modules/gone/file": "old",
        }
    )
    sandbox.write({"node_modules/record": "old", "other/kept": "", "manifest": "old"})
    before, transaction = sandbox.fingerprint(), Transaction(sandbox.root)
    transaction.begin(["lock", "manifest"], FOOTPRINTS)
    transaction.write({"lock": b"new"})
    (sandbox.root / "node_modules/a").rename(sandbox.root / "node_modules/.a-retired")
    shutil.rmtree(sandbox.root / "node_modules/gone")
    sandbox.write(
        {
            "node_modules/a/file": "half",
            "node_modules/@new/b/file": "new",
            "node_modules/record": "new",
            "other/node_modules/c": "new",
        }
    )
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
    sandbox.write({"manifest": "the user's own"})
    assert recover(sandbox.root).edited == ("manifest",)
    assert (sandbox.root / "manifest").read_text() == "the user's own"
    assert (sandbox.root / "node_modules/a/file").read_text() == "old"


def test_recovery_leaves_the_tree_of_a_lockfile_that_has_moved_on(sandbox):
    begin(sandbox)
    sandbox.write({"lock": "the user's own"})
    before = sandbox.fingerprint()
    assert not recover(sandbox.root).is_tree_whole
    assert sandbox.fingerprint() == before


@pytest.mark.parametrize("can_be_moved", [True, False])
def test_a_rollback_goes_on_past_what_it_cannot_delete(sandbox, monkeypatch, can_be_moved):
    before, transaction = begin(sandbox)
    sandbox.write({"node_modules/a/stuck": ""})
    unlink, replace = os.unlink, os.replace

    def refusing(real, is_stuck):
        def call(*paths, **options):
            if is_stuck(os.fspath(paths[-1])):
                raise PermissionError(errno.EACCES, "Permission denied", paths[-1])
            return real(*paths, **options)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", refusing(unlink, lambda path: path.endswith("stuck")))
        patch.setattr(os, "replace", refusing(replace, lambda path: "leftover-" in path and not can_be_moved))
        if can_be_moved:
            transaction.roll_back()
            assert sandbox.fingerprint() == before
            assert len(list(sandbox.root.glob(".safefix/leftover-*/a/stuck"))) == 1
        else:
            with pytest.raises(RollbackError, match="stuck: Permission denied") as raised:
                transaction.roll_back()
            assert raised.value.exit_code == 6
            assert before.items() <= sandbox.fingerprint().items()
    recover(sandbox.root)
    assert sandbox.fingerprint() == before


def test_a_commit_leaves_no_snapshot(sandbox):
    begin(sandbox)[1].commit()
    assert (sandbox.root / "lock").read_text() == "new"
    assert not (sandbox.root / ".safefix").exists()


def test_a_stored_journal_is_recovered_and_a_newer_one_is_left_alone(sandbox):
    sandbox.write({"node_modules/a/file": "new", "node_modules/b/file": "new", ".safefix/snapshot/0/file": "old"})
    sandbox.write({".safefix/journal.json": STORED_JOURNAL | {"format": 2}})
    with pytest.raises(InputError, match="newer safefix"):
        recover(sandbox.root)
    sandbox.write({".safefix/journal.json": STORED_JOURNAL})
    assert recover(sandbox.root).is_rolled_back
    assert [path.read_text() for path in sandbox.root.rglob("file")] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="making a symbolic link needs a privilege")
@pytest.mark.parametrize("folder", ["../outside", "link"])
def test_a_journal_that_came_with_a_checkout_cannot_reach_outside(sandbox, folder):
    sandbox.write(
        {"../outside/precious": "", ".safefix/journal.json": json.dumps(STORED_JOURNAL | {"listings": {folder: []}})}
    )
    sandbox.write({".safefix/snapshot/0/file": "old"})
    (sandbox.root / "link").symlink_to(Path("../outside"))
    with pytest.raises(InputError):
        recover(sandbox.root)
    assert (sandbox.root / "../outside/precious").exists()
