"""SARIF 2.1.0, within the limits of GitHub's code scanning."""

import re
from hashlib import sha256
from urllib.parse import quote

from safefix import __version__
from safefix.model.finding import Advisory, Severity
from safefix.model.report import Report, Status
from safefix.report import markup, wording
from safefix.report.annotations import Annotation, annotations
from safefix.report.json import Document, dumps
from safefix.report.sanitize import clipped, plain, web_address
from safefix.report.shareable import shareable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RESULTS = 25_000
_LONGEST_DESCRIPTION = 1024
# The scores that GitHub shows as each severity. An unrated advisory may be critical.
_SCORES = {
    Severity.INFO: (0.1, 3.9),
    Severity.LOW: (0.1, 3.9),
    Severity.MODERATE: (4.0, 6.9),
    Severity.HIGH: (7.0, 8.9),
    Severity.CRITICAL: (9.1, 10.0),
    Severity.UNKNOWN: (9.1, 10.0),
}


def render(report: Report, prefix: str = "") -> str:
    """`prefix` is the project's folder from the top of the repository, as `web/`."""
    report = shareable(report)
    everything = annotations(report, prefix)
    shown = everything[:_MOST_RESULTS]
    rules: dict[str, Document] = {}
    for annotation in shown:
        if _rule_id(annotation) not in rules:
            rules[_rule_id(annotation)] = _rule(annotation)
    run: Document = {
        "tool": {"driver": {"name": "safefix", "semanticVersion": __version__, "rules": list(rules.values())}},
        "invocations": [_invocation(report, left_off=len(everything) - len(shown))],
    }
    # In SARIF an empty list says that nothing was found, and no list that nothing is known.
    if report.audited or report.findings:
        run["results"] = [_result(annotation) for annotation in shown]
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _invocation(report: Report, left_off: int) -> Document:
    remarks = [("error", report.error or "")]
    remarks += [("warning", f"Refused ({refusal.code}): {refusal.message}") for refusal in report.refusals]
    remarks += [("warning", warning) for warning in report.all_warnings]
    remarks += [("note", f"{row.file} was not audited: {row.reason}.") for row in report.not_audited]
    if left_off:
        remarks.append(("warning", f"The {left_off:,} least severe results are left off."))
    failed = report.status in (Status.INCOMPLETE, Status.ERROR, Status.ROLLED_BACK)
    return {
        "executionSuccessful": report.audited and not failed,
        "exitCode": int(report.exit_code),
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)} for level, text in remarks if plain(text)
        ],
    }


def _rule_id(annotation: Annotation) -> str:
    return clipped(plain(annotation.finding.advisory.id), 255) or "unnamed"


def _rule(annotation: Annotation) -> Document:
    advisory = annotation.finding.advisory
    title = plain(advisory.title).strip() or _rule_id(annotation)
    address = web_address(advisory.url)
    description = wording.advisory_line(advisory)
    rule = {
        "id": _rule_id(annotation),
        "shortDescription": _message(title),
        "fullDescription": _message(description),
        "help": {
            **_message(f"{description} {address}".strip()),
            "markdown": f"{markup.link(_rule_id(annotation), address)}: {markup.text(title)}",
        },
        "properties": {"security-severity": _score(advisory), "tags": ["security", "dependency"]},
    }
    return {**rule, "helpUri": address} if address else rule


def _score(advisory: Advisory) -> str:
    """Its own score where that agrees with its severity, so that both tools show the same word."""
    lowest, highest = _SCORES[advisory.severity]
    score = advisory.score or 0
    is_usable = lowest <= score <= highest or (advisory.severity is Severity.UNKNOWN and 0.1 <= score <= highest)
    return f"{score if is_usable else lowest:.1f}"


def _result(annotation: Annotation) -> Document:
    finding, location = annotation.finding, annotation.location
    severity = finding.advisory.severity
    trail = f" Needed through {' > '.join(finding.trail)}." if len(finding.trail) > 1 else ""
    text = f"{finding.release} has {finding.advisory.id} ({severity}).{trail} {annotation.advice}".strip()
    identity = ascii((location.file, finding.package, finding.version, finding.advisory.id))
    place = {
        "artifactLocation": {"uri": quote(location.file)},
        "region": {"startLine": location.line},
    }
    return {
        "ruleId": _rule_id(annotation),
        "level": "error" if annotation.is_severe else "warning" if severity is Severity.MODERATE else "note",
        "message": _message(text),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"safefixFinding/v1": sha256(identity.encode()).hexdigest()[:32]},
        **({} if finding.is_new is None else {"baselineState": "new" if finding.is_new else "unchanged"}),
    }


def _message(text: str) -> Document:
    """Even in plain messages, square brackets make links and braces make placeholders."""
    escaped = re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", plain(text)))
    return {"text": clipped(escaped, _LONGEST_DESCRIPTION)}
