"""A loopback OSV service: batch queries with paging, and records by id."""

import json
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from scenarios.packages import advisory_id
from scenarios.server import Reply, Request, Server

_EVENTS = {">=": "introduced", "<": "fixed", "<=": "last_affected"}
_MOST_QUERIES = 1000


class Osv(Server):
    def __init__(self, *, page_size: int = 1000) -> None:
        self.page_size = page_size
        self.records: list[dict[str, Any]] = []
        """Written as JSON, they make a file for `--advisories`."""
        self._hits: list[tuple[str, SpecifierSet, str]] = []
        super().__init__()

    def advise(
        self, package: str, affected: str, severity: str = "high", *, id: str = "", title: str = "", **fields: Any
    ) -> dict[str, Any]:
        """`affected` is like `<1.2` or `>=1,<=1.4`, or empty for every version. `fields` go into the record."""
        specifiers = SpecifierSet(affected)
        events = {"introduced": "0"} | {_EVENTS[each.operator]: each.version for each in specifiers}
        ranges = [{"type": "ECOSYSTEM", "events": [{kind: version} for kind, version in events.items()]}]
        record = {
            "id": id or advisory_id(f"{package} {affected} {len(self.records)}"),
            "summary": title or f"A flaw in {package}",
            "affected": [{"package": {"ecosystem": "PyPI", "name": package}, "ranges": ranges}],
            "database_specific": {"severity": severity.upper()} if severity else {},
            **fields,
        }
        self.records.append(record)
        self._hits.append((canonicalize_name(package), specifiers, record["id"]))
        return record

    @property
    def asked(self) -> set[str]:
        """The names of all packages that it has been asked about."""
        batches = (json.loads(request.body) for request in self.requests if request.body)
        return {query["package"]["name"] for batch in batches for query in batch["queries"]}

    def answer(self, request: Request) -> Reply:
        if (request.method, request.path) == ("POST", "/v1/querybatch"):
            queries = json.loads(request.body)["queries"]
            if len(queries) > _MOST_QUERIES:
                return Reply.json({"message": "too many queries"}, 400)
            return Reply.json({"results": [self._page(query) for query in queries]})
        record = next((each for each in self.records if request.path == f"/v1/vulns/{each['id']}"), None)
        return Reply.json(record) if record else Reply.json({"message": "not found"}, 404)

    def _page(self, query: dict[str, Any]) -> dict[str, Any]:
        ids = [
            id
            for name, affected, id in self._hits
            if name == query["package"]["name"] and affected.contains(query["version"], prereleases=True)
        ]
        start = int(query.get("page_token", 0))
        end = start + self.page_size
        page: dict[str, Any] = {"vulns": [{"id": id} for id in ids[start:end]]} if ids else {}
        return page | ({"next_page_token": str(end)} if end < len(ids) else {})
