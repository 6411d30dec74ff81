"""What an index says of one version."""

from contextlib import suppress
from email.message import Message
from email.parser import BytesHeaderParser

from safefix.ecosystems.python.registry.index import IndexPage
from safefix.ecosystems.python.versions import version_key
from safefix.model.errors import NetworkError
from safefix.model.risk import ReleaseFacts
from safefix.model.units import MB
from safefix.system.http import Client

_REPOSITORY_LABELS = ("source", "source code", "repository", "code", "github", "homepage")
# A longer `License` field is the licence's whole text, in which a new year would count as a change.
_LONGEST_LICENCE = 60


def release_facts(client: Client, page: IndexPage, version: str) -> ReleaseFacts:
    """A version with no wheel runs its build code as it installs, and a yanked one counts as deprecated."""
    published = next((each for each in page.published if each.version == version_key(version)), None)
    if published is None:
        return ReleaseFacts(deprecation="It is yanked." if version_key(version) in page.listed else None)
    metadata = Message()
    if published.metadata.startswith(("http://", "https://")):
        with suppress(NetworkError):
            metadata = BytesHeaderParser().parsebytes(client.request("GET", published.metadata, limit=2 * MB).body)
    labelled = (str(line).partition(",") for line in metadata.get_all("Project-URL", []))
    addresses = {"homepage": str(metadata["Home-page"] or "")} | {k.strip().lower(): v.strip() for k, _, v in labelled}
    licence = str(metadata["License-Expression"] or metadata["License"] or "")
    return ReleaseFacts(
        not published.wheels,
        published.has_provenance,
        published.uploaded,
        "",
        licence if 0 < len(licence) <= _LONGEST_LICENCE else None,
        next((addresses[label] for label in _REPOSITORY_LABELS if addresses.get(label)), ""),
    )
