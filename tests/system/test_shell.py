import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safefix.managers.kind import script_runners
from safefix.system.powershell import as_shell
from safefix.system.shell import simple_commands

SCRIPTS = {
    ".": {"patch": "npm audit fix", "prepatch": "npm ci", "loop": "npm run loop", "audit": "echo shadowed"},
    "web": {"patch": "npm update"},
}


def npm_calls(text, **options):
    return [
        (" ".join(c.words[1:]), c.folder)
        for c in simple_commands(text, runners=script_runners(), **options)
        if c.program == "npm"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cd web && npm ci | tee log", [("ci", "web")]),
        ("(cd web; npm ci); npm ls", [("ci", "web"), ("ls", ".")]),
        ("pushd a/b; cd ..; npm ci; popd; npm ls", [("ci", "a"), ("ls", ".")]),
        ("cd a; cd /srv; cd -; npm ci", [("ci", "a")]),
        ("cd x && npm audit fix >log 2>&1 --force || true", [("audit fix --force", "x")]),
        ("sudo -u me timeout -k 5 60 env -C web CI=1 /usr/bin/npm ci", [("ci", "web")]),
        ("bash -lc 'cd web && npm.cmd ci'", [("ci", "web")]),
        ("bash <<EOF\ncd web\nnpm ci\nEOF\n", [("ci", "web")]),
        ("for d in a b; do (cd $d; npm ci); done", [("ci", "a"), ("ci", "b")]),
        ("for d in */; do npm ci -w $d; done", [("ci -w $d", ".")]),
        ("npm ci; exit 0; npm ls", [("ci", ".")]),
        ("if false; then npm ci; else npm ls; fi", [("ls", ".")]),
        ("cat <<EOF\nnpm ci\nEOF\n", []),
        ('echo "npm audit fix"; command -v npm # npm ci', []),
        ("echo $(cd web; npm ci); eval 'npm ls'", [("ci", "web"), ("ls", ".")]),
        ('F="-f -s"; A=(-w web); A+=(-q); npm i $F "${A[@]}" ${B:--d}', [("i -f -s -w web -q -d", ".")]),
        ("npm audit fix \\\r\n  --force\r\n", [("audit fix --force", ".")]),
    ],
)
def test_finds_each_command_and_its_folder(text, expected):
    assert npm_calls(text) == expected


def test_environment_comes_from_exports_prefixes_and_env():
    (command,) = simple_commands("export A=1; B=2; C=3 env D=4 npm ci")
    assert command.environment == {"A": "1", "C": "3", "D": "4"}


def test_what_only_the_run_can_tell_is_not_exact():
    commands = simple_commands('npm ci; npm ci $FLAGS; cd "$1"; npm ci')
    assert [command.is_exact for command in commands] == [True, False, False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("npm run patch -- --force", [("ci", "."), ("audit fix --force", ".")]),
        ("pnpm patch --force", [("ci", "."), ("audit fix --force", ".")]),
        ("npm --prefix web run patch", [("update", "web")]),
        ("pnpm audit", []),
    ],
)
def test_script_aliases_are_followed(text, expected):
    assert [call for call in npm_calls(text, scripts=SCRIPTS.get) if "run" not in call[0]] == expected


def test_a_script_that_calls_itself_ends():
    assert len(npm_calls("npm run loop", scripts=SCRIPTS.get)) == 2


def test_a_very_long_chain_is_read():
    assert npm_calls("true && " * 3000 + "npm ci") == [("ci", ".")]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*"()|;&$`'\"\n{}<>= ", "cd ", "env ", "bash -c ", "npm run ", "é"])).map("".join))
def test_broken_text_gives_only_commands_with_a_program(text):
    assert all(command.words for command in simple_commands(text, scripts=lambda _: {}, runners=script_runners()))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from([*"()|;&$`'\"\n{}<>=@#, ", "$a", "start ", "Join-Path ", "iex ", "-Args "])).map("".join)
)
def test_broken_powershell_gives_only_commands_with_a_program(text):
    assert all(command.words for command in simple_commands(as_shell(text)))


def test_deeply_nested_powershell_is_read():
    assert npm_calls(f"pwsh -c 'npm ci; {'( ' * 2000}'") == [("ci", ".")]
