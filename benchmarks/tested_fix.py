"""`--test` on an express and jest app of 2021 that calls marked as a function, and on 30 upgrades with one at fault."""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.corpus import SAFEFIX, environment, run
from scenarios.registry import Registry
from scenarios.sandbox import Sandbox

MANIFEST = {
    "name": "notes",
    "scripts": {"test": "jest"},
    "dependencies": {
        "axios": "^0.21.1",
        "express": "^4.17.1",
        "jsonwebtoken": "^8.5.1",
        "lodash": "^4.17.20",
        "marked": "^2.0.0",
        "moment": "2.29.1",
    },
    "devDependencies": {"jest": "^26.6.3", "supertest": "^6.1.3"},
}
APP = """const app = require("express")();
app.get("/note", (request, reply) => reply.send(require("marked")(require("lodash").trim(request.query.text))));
app.get("/token", (_, reply) => reply.send(require("jsonwebtoken").sign({ day: require("moment")(0).year() }, "key")));
module.exports = app;
"""
SUITE = """/** @jest-environment node */
const request = require("supertest")(require("./app"));
test("renders a note", async () => expect((await request.get("/note?text=*hi*")).text).toBe("<p><em>hi</em></p>\\n"));
test("signs a token", async () => expect((await request.get("/token")).status).toBe(200));
test("loads the HTTP client", () => expect(typeof require("axios").get).toBe("function"));
"""
EVERYTHING = ["--bump-pins", "--allow-major", "*", "--overrides", "any"]


def express_app(registry: str, folder: Path) -> None:
    (project := folder / "notes").mkdir()
    for name, text in {"package.json": json.dumps(MANIFEST, indent=2), "app.js": APP, "app.test.js": SUITE}.items():
        (project / name).write_text(text, encoding="utf-8")
    env = environment(registry, folder / "cache")
    assert not run(["npm", "install", "--before=2021-03-01", "--ignore-scripts", "--no-audit"], project, env).code
    words = ["audit", "--yes", "--ignore-scripts", "--format", "json", "--test", "npm test", *EVERYTHING]
    done = run([*SAFEFIX, *words], project, env)
    report = json.loads(done.stdout)
    plan, found = report["plan"], {(each["package"], each["id"]) for each in report["findings"]}
    left = {(each["package"], each["id"]): each["reason"] for each in plan["remaining"]}
    print(f"{len(found)} advisories, {report['tests']['runs']} test runs, {done.seconds:.0f} s")
    print("Failed:", *(f"{each['name']}@{each['to']}" for each in plan["upgrades"] if each["test"] == "failed"))
    print("Left:", dict(Counter(f"{name} ({reason})" for (name, _), reason in left.items())))
    print("The suite", "fails" if run(["npm", "test"], project, env).code else "passes", "afterwards")


def one_among_thirty(folder: Path, bad: int) -> int:
    names = [f"p{number:02}" for number in range(30)]
    with Registry() as registry:
        sandbox = Sandbox(folder / str(bad), registry.url)
        for name in names:
            registry.publish(f"{name}@1.0.0")
        sandbox.write({"package.json": {"dependencies": dict.fromkeys(names, "^1.0.0")}})
        sandbox.write({"test.js": "Object.keys(require('./package.json').dependencies).map(require);"})
        sandbox.install()
        for name in names:
            registry.publish(f"{name}@1.0.1", files={"index.js": "throw 1"} if name == names[bad] else {})
            registry.advise(name, "<1.0.1")
        report = sandbox.safefix("audit", "--yes", "--test", "node test.js").json
    assert [(each["package"], each["reason"]) for each in report["plan"]["remaining"]] == [(names[bad], "tests-failed")]
    return report["tests"]["runs"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registry")
    with tempfile.TemporaryDirectory() as folder:
        express_app(parser.parse_args().registry, Path(folder))
        runs = [one_among_thirty(Path(folder), bad) for bad in range(30)]
    print(f"One bad upgrade among 30, in each place: {min(runs)} to {max(runs)} test runs, the first check included")


if __name__ == "__main__":
    main()
