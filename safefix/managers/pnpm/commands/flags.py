"""pnpm's command-line vocabulary, and what safefix does with each flag."""

from collections.abc import Sequence

from safefix.ecosystems.node.project.arguments import Arguments, FlagUse, OptionGrammar

# A trailing `=` marks a flag that takes a value.
_USES = {
    FlagUse.READ: "filter= filter-prod= recursive workspace-root include-workspace-root dir= prod dev optional "
    "lockfile-only dry-run ignore-scripts audit-level= global help version frozen-lockfile fail-if-no-match "
    "ignore-pnpmfile ignore-workspace",
    FlagUse.RESOLVE: "save save-exact save-dev save-prod save-optional save-peer save-prefix= save-catalog latest "
    "depth= save-catalog-name= workspace prefer-offline offline prefer-frozen-lockfile fix-lockfile "
    "strict-peer-dependencies",
    FlagUse.REDIRECT: "registry= store-dir= cache-dir= cafile= strict-ssl proxy= https-proxy= fetch-retries= "
    "fetch-timeout= network-concurrency= package-import-method=",
    FlagUse.COSMETIC: "loglevel= reporter= color stream aggregate-output use-stderr json progress yes "
    "child-concurrency= workspace-concurrency= ignore-registry-errors",
}
_SHORT = {
    "F": "filter",
    "r": "recursive",
    "w": "workspace-root",
    "C": "dir",
    "prefix": "dir",
    "production": "prod",
    "g": "global",
    "h": "help",
    "v": "version",
    "y": "yes",
    "L": "latest",
    "E": "save-exact",
    "O": "save-optional",
    **dict.fromkeys(("s", "silent", "q", "quiet"), "loglevel=warn"),
}
# What -P and -D stand for depends on whether the command names packages to save.
_SAVING = OptionGrammar(_USES, {**_SHORT, "P": "save-prod", "D": "save-dev"})
_SELECTING = OptionGrammar(_USES, {**_SHORT, "P": "prod", "D": "dev"})


def read_words(arguments: Sequence[str]) -> Arguments:
    plain = [f"--{word.removeprefix('--config.')}" if word.startswith("--config.") else word for word in arguments]
    words = _SELECTING.read(plain)
    is_update = words.positional[:1] in (["update"], ["up"], ["upgrade"])
    return _SAVING.read(plain) if words.positional[1:] and not is_update and words.positional[0] != "audit" else words
