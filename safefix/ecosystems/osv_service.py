"""An OSV server: batch queries, their further pages, and the records that they name."""

import json
from collections.abc import Collection
from typing import Any
from urllib.parse import quote

from safefix.model.errors import AuditError, InputError, NetworkError
from safefix.model.project import Release
from safefix.model.units import MB
from safefix.system.connection import public_address
from safefix.system.formats.json_file import parse_json_object
from safefix.system.http import Client
from safefix.system.parallel import in_parallel

_BATCH = 1000
_MOST_PAGES = 100
_REPLY_BYTES = 32 * MB


class OsvService:
    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address = client, address.rstrip("/")
        self._records: dict[str, dict[str, Any]] = {}

    def query(self, releases: Collection[Release], ecosystem: str) -> dict[Release, list[dict[str, Any]]]:
        """The records in force for each release that has any."""
        try:
            ids = self._ids(sorted(releases, key=str), ecosystem)
            unread = sorted({id for own in ids.values() for id in own} - self._records.keys())
            self._records |= zip(unread, in_parallel(self._record, unread), strict=True)
        except (NetworkError, InputError, AttributeError, KeyError, TypeError, ValueError) as error:
            is_worded = isinstance(error, NetworkError | InputError)
            cause = str(error).removeprefix(public_address(self._address)) if is_worded else "its answer is not OSV's"
            raise AuditError(
                f"the audit at {public_address(self._address)} failed: {cause}. "
                "Name another server with --osv-url, or pass --advisories FILE"
            ) from error
        found = {release: [self._records[id] for id in own] for release, own in ids.items()}
        in_force = {release: [each for each in own if not each.get("withdrawn")] for release, own in found.items()}
        return {release: own for release, own in in_force.items() if own}

    def _ids(self, releases: list[Release], ecosystem: str) -> dict[Release, list[str]]:
        ids: dict[Release, list[str]] = {}
        pending = [(release, "") for release in releases]
        for _ in range(_MOST_PAGES):
            batches = [pending[start : start + _BATCH] for start in range(0, len(pending), _BATCH)]
            answers = in_parallel(lambda batch: self._batch(batch, ecosystem), batches, workers=4)
            pending = []
            for batch, results in zip(batches, answers, strict=True):
                for (release, _token), result in zip(batch, results, strict=True):
                    ids.setdefault(release, []).extend(str(each["id"]) for each in result.get("vulns") or ())
                    if token := result.get("next_page_token"):
                        pending.append((release, token))
            if not pending:
                return ids
        raise NetworkError(f"its answer has more than {_MOST_PAGES} pages")

    def _batch(self, batch: list[tuple[Release, str]], ecosystem: str) -> Any:
        queries = [
            {"package": {"name": release.name, "ecosystem": ecosystem}, "version": release.version}
            | ({"page_token": token} if token else {})
            for release, token in batch
        ]
        return self._json("POST", "querybatch", json.dumps({"queries": queries}).encode())["results"]

    def _record(self, id: str) -> dict[str, Any]:
        return {**self._json("GET", f"vulns/{quote(id, safe='')}"), "id": id}

    def _json(self, method: str, path: str, body: bytes | None = None) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"} if body else {}
        reply = self._client.request(
            method, f"{self._address}/v1/{path}", headers=headers, body=body, limit=_REPLY_BYTES
        )
        return parse_json_object(reply.body, "its answer")
