"""What a Yarn project declares: dependencies, workspaces and the root's `resolutions`."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import manifest_path, table, text_of
from safefix.ecosystems.node.project.overrides import Override, ParentOverrides
from safefix.ecosystems.node.specs import is_package_name, parse_spec, split_name
from safefix.managers.yarn.lockfile.parse import YarnLockfile
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.graph import EdgeKind
from safefix.model.project import ROOT, Files, KeyPath, Project

_MANIFEST = manifest_path(ROOT)
OTHER_PLACES: dict[str, list[KeyPath]] = {_MANIFEST: [("resolutions",)]}
LOCAL_SPECS = ("link:", "file:", "./", "../")
_SEGMENT = re.compile(r"(?:@[^/]+/)?[^/]+")


class YarnDeclared(Declared):
    def __init__(self, files: Files, project: Project, parents: Mapping[KeyPath, Collection[str]]) -> None:
        """`parents` are those that `parents_under_paths` gives."""
        super().__init__(files, (workspace.folder for workspace in project.workspaces))
        self._root_name, self._parents = project.name, parents

    @cached_property
    def members(self) -> dict[str, str]:
        """Each workspace's folder, by name. Yarn passes over one without a name or a version."""
        own = ((folder, each) for folder, each in self.manifests.items() if folder != ROOT and each.get("version"))
        return {name: folder for folder, manifest in own if (name := text_of(manifest, "name"))}

    def member_for(self, name: str, spec: str) -> str | None:
        """The workspace that meets a dependency, whoever has it."""
        folder, wanted = self.members.get(name), parse_spec(name, spec)
        if folder is None or wanted.range is None:
            return None
        return folder if wanted.accepts(name, text_of(self.manifests[folder], "version")) else None

    def installed_by(self, folder: str) -> Iterator[tuple[str, str, EdgeKind]]:
        """Yarn 1 installs no peers, and locks a workspace's local dependency under its path from the root."""
        for each, kind in (pair for pair in self.direct(folder) if "peer" not in pair[1].groups):
            protocol, _, path = each.spec.rpartition(":")
            from_root = f"{protocol or 'file'}:{posixpath.normpath(posixpath.join(folder, path))}"
            yield each.name, from_root if folder != ROOT and each.spec.startswith(LOCAL_SPECS) else each.spec, kind

    def descriptors(self, folders: Iterable[str], but: EdgeKind | None = None) -> list[str]:
        """What these workspaces need from the lockfile."""
        own = (each for folder in folders for each in self.installed_by(folder))
        return [f"{name}@{spec}" for name, spec, kind in own if kind is not but and not self.member_for(name, spec)]

    def others(self) -> Iterator[Declaration]:
        for path, spec in table(self.manifests[ROOT], "resolutions").items():
            name = next(reversed(_SEGMENT.findall(path)), "")
            if isinstance(spec, str) and is_package_name(name) and not split_name(name)[1]:
                yield Declaration(_MANIFEST, ("resolutions", path), name, spec, DeclarationKind.OVERRIDE)

    @cached_property
    def forced(self) -> list[str]:
        """The resolutions' descriptors. Yarn locks and fetches each, whether or not anything needs it."""
        return [f"{each.name}@{each.spec}" for each in self.others() if not self.member_for(each.name, each.spec)]

    @cached_property
    def rules(self) -> ParentOverrides:
        found = ((parent, each.name, each) for each in self.others() for parent in self._parents.get(each.place, [""]))
        top = ParentOverrides.of(found)
        if top.children:
            top.below.insert(0, _RootContext(self._root_name, parent=top))
        return top

    def parents_under_paths(self, lockfile: YarnLockfile) -> dict[KeyPath, set[str]]:
        """For each resolution with a path, such as `a/**/b`, the packages for which Yarn has applied it."""
        needs = [(entry.release.name, entry.dependencies()) for entry in lockfile.entries]
        needs += [(name, self.installed_by(folder)) for name, folder in self.members.items()]
        found: dict[KeyPath, set[str]] = {}
        locked = [
            (owner, name, lockfile.by_descriptor.get(f"{name}@{spec}")) for owner, own in needs for name, spec, _ in own
        ]
        for each in self.others():
            *path, _ = _SEGMENT.findall(str(each.place[-1]))
            if set(path) - {"**"}:
                forced = lockfile.by_descriptor.get(f"{each.name}@{each.spec}")
                owners = (owner for owner, name, entry in locked if name == each.name and entry is forced)
                found[each.place] = {owner for owner in owners if fnmatchcase(owner, path[-1])}
        return found


class _RootContext(ParentOverrides):
    """No resolution replaces a range of the root's own."""

    def follow(self, name: str, spec: str) -> tuple[Override, None]:
        return super().follow(name, spec)[0], None
