"""Short views of a JSON report."""


def left(report):
    return {each["package"]: each["reason"] for each in report["plan"]["remaining"]}


def upgrades(report, *keys):
    return sorted(tuple(each[key] for key in ("name", *keys)) for each in report["plan"]["upgrades"])
