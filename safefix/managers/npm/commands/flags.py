"""npm's command-line vocabulary, and what safefix does with each flag."""

from safefix.ecosystems.node.project.arguments import FlagUse, OptionGrammar

# A trailing `=` marks a flag that takes a value.
_VOCABULARY = {
    FlagUse.READ: "workspace= workspaces include-workspace-root prefix= omit= include= production only= also= dev "
    "optional package-lock-only dry-run ignore-scripts audit-level= global location= usage version",
    FlagUse.RESOLVE: "before= min-release-age= min-release-age-exclude= tag= prefer-dedupe prefer-online "
    "prefer-offline save save-exact save-dev save-prod save-optional save-peer save-bundle save-prefix= package-lock",
    FlagUse.RESOLVE_AND_INSTALL: "force legacy-peer-deps strict-peer-deps install-strategy= legacy-bundling "
    "global-style install-links engine-strict bin-links offline allow-git= allow-remote= allow-file= allow-directory=",
    FlagUse.REDIRECT: "registry= cache= userconfig= globalconfig= cafile= strict-ssl proxy= https-proxy= noproxy= "
    "fetch-retries= fetch-timeout= fetch-retry-factor= fetch-retry-mintimeout= fetch-retry-maxtimeout= maxsockets= os= "
    "cpu= libc=",
    FlagUse.COSMETIC: "loglevel= json parseable long fund audit progress color unicode timing yes update-notifier "
    "foreground-scripts",
}
_SHORT = {
    "w": "workspace",
    "ws": "workspaces",
    "iwr": "include-workspace-root",
    "C": "prefix",
    "f": "force",
    "g": "global",
    "y": "yes",
    "h": "usage",
    "help": "usage",
    "v": "version",
    "reg": "registry",
    "l": "long",
    "S": "save",
    "B": "save-bundle",
    "D": "save-dev",
    "E": "save-exact",
    "O": "save-optional",
    "P": "save-prod",
    "prod": "production",
    "enjoy-by": "before",
    "shrinkwrap": "package-lock",
    **dict.fromkeys(("s", "silent", "q", "quiet", "d", "dd", "ddd", "verbose"), "loglevel=warn"),
}

read_words = OptionGrammar(_VOCABULARY, _SHORT).read
