"""Projects made from a seed, with peers, optional peers, families, cycles, aliases and workspaces."""

import random

NAMES = [f"p{index}" for index in range(12)]
MAJORS, MINORS = (1, 2), 4
SECTIONS = ["dependencies"] * 11 + ["peerDependencies"] * 3 + ["optionalPeers"] * 2 + ["optionalDependencies", "alias"]


class Tangle:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        # A plugin has its host's version, and asks for exactly that as a peer.
        self.hosts = {plugin: chance.choice(NAMES[7:]) for plugin in chance.sample(NAMES[:7], chance.randint(0, 3))}
        self.usual_major = {name: chance.choice(MAJORS) for name in NAMES}
        self.needs = {(name, major): self._first_needs(name) for name in NAMES for major in MAJORS}

    def version(self, name, major, minor):
        """No two packages have one version by chance."""
        return f"{major}.{minor}.{NAMES.index(self.hosts.get(name, name))}"

    def _need(self, name):
        later = NAMES[NAMES.index(name) + 1 :]
        other = self.chance.choice(later if later and self.chance.random() < 0.92 else NAMES)
        section = self.chance.choice(SECTIONS)
        is_usual = self.chance.random() < (0.9 if "eer" in section else 0.7)
        major = self.usual_major[other] if is_usual else self.chance.choice(MAJORS)
        return {} if other == name else {other: (section, major, self.chance.choice(["^"] * 4 + ["~", "", ">="]), 0)}

    def _first_needs(self, name):
        count = self.chance.randint(0, 3 if name in NAMES[:9] else 1)
        return {other: need for _ in range(count) for other, need in self._need(name).items()}

    def _age(self, name, needs, minor):
        """From one release to the next, most dependencies stay and some catch up."""
        for other, (section, major, sign, floor) in list(needs.items()):
            luck = self.chance.random()
            if luck < 0.06:
                del needs[other]
            elif luck < 0.12:
                needs[other] = section, 2, sign, self.chance.randint(0, minor)
            elif luck < 0.55:
                needs[other] = section, major, sign, self.chance.randint(floor, minor)
        needs |= self._need(name) if self.chance.random() < 0.12 else {}

    def releases(self, minor):
        """Each is `NAME@VERSION` with its manifest."""
        for (name, major), needs in self.needs.items():
            if minor:
                self._age(name, needs, minor)
            version, manifest = self.version(name, major, minor), {}
            for other, (section, *range_parts) in needs.items():
                if other != self.hosts.get(name):
                    self._declare(manifest, other, section, *range_parts)
            if name in self.hosts:
                manifest.setdefault("peerDependencies", {})[self.hosts[name]] = version
            yield f"{name}@{version}", manifest

    def _declare(self, manifest, name, section, major, sign, minor):
        spec = sign + self.version(name, major, minor)
        if section == "alias":
            name, spec, section = f"{name}-alias", f"npm:{name}@{spec}", "dependencies"
        elif section == "optionalPeers":
            section = "peerDependencies"
            manifest.setdefault("peerDependenciesMeta", {})[name] = {"optional": True}
        manifest.setdefault(section, {})[name] = spec

    def manifests(self):
        chance, files = self.chance, {}
        folders = chance.choice([[], [], ["web"], ["web", "api"]])
        for folder in ["", *folders]:
            manifest = files[f"{folder}/package.json".lstrip("/")] = {"name": folder or "app", "version": "1.0.0"}
            for name in chance.sample(NAMES, chance.randint(2, 4)):
                section = chance.choice(["dependencies"] * 6 + ["devDependencies"] * 2 + ["alias"])
                major = self.usual_major[self.hosts.get(name, name)]
                self._declare(manifest, name, section, major, chance.choice(["^"] * 6 + ["~", ""]), 0)
        files["package.json"] |= {"workspaces": folders} if folders else {}
        return files

    def advisories(self):
        """Each is a name and the range that it affects."""
        for name in self.chance.choices(NAMES, k=self.chance.randint(3, 7)):
            one, two = (self.chance.randint(1, MINORS - 1) for _ in MAJORS)
            yield name, self.chance.choice([f"<1.{one}.0 || >=2.0.0 <2.{two}.0"] * 5 + [f"<2.{two}.0", "*"])
