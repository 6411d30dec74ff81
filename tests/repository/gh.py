"""Stands in for `gh`: `gh.py STATE WORD...` keeps comments and pull requests in a JSON file. Filters go to jq."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path


def api(state, options):
    (address,) = options.words[1:]
    body = options.field and Path(options.field.removeprefix("body=@")).read_text(encoding="utf-8")
    if options.method == "PATCH":
        number = int(re.fullmatch(r"repos/owner/app/issues/comments/(\d+)", address)[1])
        next(each for each in state["comments"] if each["id"] == number)["body"] = body
        return None
    assert address == "repos/owner/app/issues/7/comments"
    if options.method == "POST":
        state["comments"].append({"id": 100 + len(state["comments"]), "user": {"type": "Bot"}, "body": body})
    return state["comments"]


def pr(state, options):
    verb, body = options.words[1], options.body_file and Path(options.body_file).read_text(encoding="utf-8")
    own = [each for each in state["pulls"] if each["head"] == options.head]
    if verb == "create":
        assert options.title and all(each["isCrossRepository"] for each in own)
        fields = {"head": options.head, "base": options.base, "body": body, "isCrossRepository": False}
        state["pulls"].append({"number": 1 + len(state["pulls"]), **fields})
    elif verb == "edit":
        state["pulls"][int(options.words[2]) - 1]["body"] = body
    else:
        assert verb == "list"
        return [{key: each[key] for key in options.json.split(",")} for each in own]
    return None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("state", type=Path)
    parser.add_argument("words", nargs="+")
    for name in ("method", "field", "jq", "json", "head", "base", "title", "body-file"):
        parser.add_argument(f"--{name}")
    for name in ("paginate", "silent"):
        parser.add_argument(f"--{name}", action="store_true")
    options = parser.parse_intermixed_args()
    assert os.environ["GH_TOKEN"]
    state = json.loads(options.state.read_bytes())
    answer = {"api": api, "pr": pr, "auth": lambda *_: None}[options.words[0]](state, options)
    options.state.write_text(json.dumps(state))
    if options.jq:
        sys.exit(subprocess.run(["jq", "--raw-output", options.jq], input=json.dumps(answer).encode()).returncode)
