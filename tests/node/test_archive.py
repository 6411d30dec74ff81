import gzip
import io
import tarfile

import pytest

from safefix.ecosystems.node.registry.archive import ArchiveError, unpacked_size
from safefix.ecosystems.node.tree.contents import compare_with_archive
from safefix.model.estimate import Filesystem

DISK = Filesystem("/", 0, 0)


def pack(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, data in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return path


def test_deep_folders_and_small_files_each_take_a_block(tmp_path):
    size = unpacked_size(pack(tmp_path / "a.tgz", {"package/a/b/c/d/file": b"x", "package/../escape": b"x"}), "a", DISK)
    assert (size.inodes, size.disk_bytes // 4096) == (6, 6)


@pytest.mark.parametrize(
    ("kind", "cause"), [(tarfile.REGTYPE, "expands beyond"), (tarfile.GNUTYPE_LONGNAME, "oversized header")]
)
def test_an_archive_that_claims_gigabytes_is_not_read(tmp_path, kind, cause):
    header = tarfile.TarInfo("package/bomb")
    header.size, header.type = 5_000_000_000, kind
    (tmp_path / "a.tgz").write_bytes(gzip.compress(header.tobuf() + bytes(2048)))
    with pytest.raises(ArchiveError, match=cause):
        unpacked_size(tmp_path / "a.tgz", "a", DISK)


def test_what_npm_changes_as_it_unpacks_is_no_difference(sandbox, tmp_path):
    packed = {"cli": b"#!/usr/bin/env node\r\nrun\r\n", ".gitignore": b"x", "zeros": b"data", "other": b"data"}
    archive = pack(tmp_path / "a.tgz", {f"any-name/{name}": data for name, data in packed.items()})
    sandbox.write({"cli": b"#!/usr/bin/env node\nrun\r\n", ".npmignore": b"x", "zeros": b"da\0\0", "other": b"DATA"})
    assert {each.path: each.fault for each in compare_with_archive(archive, sandbox.root, "a")} == {
        "zeros": "truncated",
        "other": "altered",
    }
