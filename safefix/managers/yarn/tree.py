"""What is really in `node_modules`."""

from dataclasses import replace

from safefix.ecosystems.node.project.manifest import strings, table
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.folders import list_tree
from safefix.ecosystems.node.tree.hoisted import absent_groups, as_installed, copies_in, foreign_tree, own_checkouts
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.record import read_record
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Installed, Scope


def read_yarn_tree(context: YarnContext, graph: Graph) -> Installed | None:
    root, record, listing = context.root, read_record(context.root), list_tree(context.root, graph.starts)
    if foreign := foreign_tree(root, graph, listing.links, "Yarn"):
        return foreign
    keys = dict.fromkeys([*copies_in(root, graph, listing), *own_checkouts(root, graph).values()])
    if not keys and not listing.links & set(graph.starts.values()):
        return None
    # A workspace has no link at the top where a published version of it lies there.
    patterns = strings(record.get("topLevelPatterns"))
    recorded = {key for key in graph.starts.values() if str(graph.packages[key].release) in patterns}
    # Of the groups, Yarn records only `--production`.
    omit = frozenset({"dev"} if "production" in strings(record.get("flags")) else ())
    scope = Scope(graph.workspaces_among(listing.links | recorded) | {ROOT}, omit)
    scope = absent_groups(context.select, graph, scope, keys, ("optional",) if record else ("dev", "optional"))
    if context.settings.is_on("ignore-optional"):
        scope = replace(scope, omit=scope.omit | {"optional"})
    once_locked = (split_name(each)[0] for each in table(record, "lockfileEntries"))
    installed = as_installed(graph, scope, context.select(graph, scope), keys, once_locked)
    return replace(installed, unsupported=context.cannot_install)
