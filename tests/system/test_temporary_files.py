"""Recovery of a tree that cannot be rolled back. The names are those that killed managers were seen to leave."""

from dataclasses import replace

from safefix.managers.kind import managed_names
from safefix.system.recovery import recover
from safefix.system.transaction import Footprint, Transaction

OLD = (
    "a/lib/deep/data_tmp_1",
    ".bin/a",
    ".pnpm/old@1.0.0/node_modules/old/index.js",
    ".tmpBefore",
    "untouched/.tmpAbCd12",
)
LOOKALIKES = (".tool-settings/cache", "a/.lint-settings", "a/manual.1", ".pnpm/new@1.0.0/node_modules/new/index.js")
TEMPORARY = (
    ".a-AbCd1234/index.js",
    ".bin/.a-AbCd1234",
    ".a.safefix-part/index.js",
    "a/.tmpAbCd12",
    "a/lib/deep/.tmpEfGh34",
    "a/lib/.tmpIjKl56/inner/.tmpMnOp78",
    "a_tmp_4242_1/index.js",
    "a_pacquet-stage_4242_1798282686804515988_8/index.js",
    "_tmp_4242_a8e93ad75271980a",
    ".pnpm-validation-probe-4242-75729e11",
    ".pnpm/lock.yaml.609441225",
    ".pnpm/.lock.yaml.4242.0.tmp",
)


def test_only_the_temporary_files_are_deleted(sandbox):
    def write(paths):
        sandbox.write({f"node_modules/{path}": "" for path in paths})

    write(OLD)
    linked, listed = ["node_modules/a", "node_modules/.pnpm/old@1.0.0"], ["node_modules", "node_modules/.pnpm"]
    Transaction(sandbox.root).begin(["lock"], [Footprint("node_modules", linked, ["node_modules/.bin"], listed)])
    write(LOOKALIKES)
    sandbox.write({"lock": "the user's own"})
    wanted = {path: state for path, state in sandbox.fingerprint().items() if "/old@" not in path}

    write(TEMPORARY)
    sandbox.write({".lock.safefix-part": ""})
    (sandbox.root / "node_modules" / OLD[2]).unlink()
    assert not recover(sandbox.root, replace(managed_names(), lockfiles=["lock"])).is_rolled_back
    assert sandbox.fingerprint() == wanted
