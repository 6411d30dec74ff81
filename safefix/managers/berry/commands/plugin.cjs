// Gives Yarn what its commands lack: a focused install that runs no script and writes no project file, the scripts of
// single packages, and locking that reads nothing but the manifests. safefix describes the job in a JSON file.
module.exports = {
  name: "plugin-safefix",
  factory(require) {
    const fs = require("fs");
    const { BaseCommand } = require("@yarnpkg/cli");
    const { Cache, Configuration, Project, StreamReport, scriptUtils, structUtils } = require("@yarnpkg/core");
    const { CwdFS, npath } = require("@yarnpkg/fslib");
    const job = JSON.parse(fs.readFileSync(process.env.SAFEFIX_YARN_JOB, "utf8"));
    const releaseOf = (pkg) => `${structUtils.stringifyIdent(pkg)}@${pkg.version}`;

    if (job.lock) {
      const { resolveEverything } = Project.prototype;

      // Yarn would read each `file:`, `patch:` and `exec:` dependency again, and run the last kind.
      Project.prototype.forgetTransientResolutions = function () {
        for (const workspace of this.workspaces) this.forgetResolution(workspace.anchoredLocator);
      };

      Project.prototype.resolveEverything = async function (options) {
        const resolver = this.configuration.makeResolver();
        const getCandidates = resolver.getCandidates.bind(resolver);
        resolver.getCandidates = (descriptor, ...rest) => {
          if (!/^(npm:|workspace:|patch:.*builtin<[^&]*$|[^:/]*$)/.test(descriptor.range))
            throw new Error(`${structUtils.stringifyDescriptor(descriptor)} is not from a registry: run yarn install`);
          return getCandidates(descriptor, ...rest);
        };
        // safefix has drafted these entries. Yarn's own have a few more fields.
        const drafted = [...this.originalPackages.values()].filter((pkg) => job.lock.drafted.includes(releaseOf(pkg)));
        const resolveOptions = { project: this, report: options.report, resolver };
        for (const pkg of await Promise.all(drafted.map((each) => resolver.resolve(each, resolveOptions))))
          this.originalPackages.set(pkg.locatorHash, pkg);
        this.lockfileNeedsRefresh = false;
        return resolveEverything.call(this, { ...options, resolver, checkResolutions: false });
      };

      // Only for the checksums of the packages whose archives safefix has at hand.
      Project.prototype.fetchEverything = async function ({ cache, report }) {
        const fetcher = this.configuration.makeFetcher();
        const fetchOptions = { checksums: this.storedChecksums, project: this, cache, fetcher, report };
        const isDue = (pkg) =>
          job.lock.fetchable.includes(releaseOf(pkg)) &&
          !structUtils.isVirtualLocator(pkg) &&
          !this.storedChecksums.has(pkg.locatorHash) &&
          !this.conditionalLocators.has(pkg.locatorHash);
        const due = [...this.storedPackages.values()].filter(isDue);
        const work = async () => {
          for (let pkg; (pkg = due.pop()); ) {
            const { checksum, releaseFs } = await fetcher.fetch(pkg, fetchOptions);
            if (checksum) this.storedChecksums.set(pkg.locatorHash, checksum);
            releaseFs?.();
          }
        };
        await Promise.all([work(), work(), work(), work()]);
      };
    }

    // To learn the layout, every package is an empty folder.
    if (job.emptyFolder) {
      const packageFs = new CwdFS(npath.toPortablePath(job.emptyFolder));
      const { makeFetcher } = Configuration.prototype;
      Configuration.prototype.makeFetcher = function () {
        const fetcher = makeFetcher.call(this);
        const fetch = fetcher.fetch.bind(fetcher);
        fetcher.fetch = async (pkg, options) =>
          options.project.tryWorkspaceByLocator(pkg) ? fetch(pkg, options) : { packageFs, prefixPath: "." };
        return fetcher;
      };
    }

    async function install(project, stdout) {
      const { configuration } = project;
      await project.restoreInstallState({ restoreResolutions: false });
      project.lockfileNeedsRefresh = false;
      for (const { manifest, relativeCwd } of project.workspaces) {
        if (job.install.production) manifest.devDependencies.clear();
        if (job.install.workspaces.includes(relativeCwd)) continue;
        manifest.installConfig = { ...manifest.installConfig, selfReferences: false };
        for (const field of ["dependencies", "devDependencies", "peerDependencies", "scripts"]) manifest[field].clear();
      }
      const cache = await Cache.find(configuration);
      const done = await StreamReport.start({ configuration, stdout }, (report) =>
        project.install({ cache, report, persistProject: false, mode: "skip-build" }),
      );
      return done.exitCode();
    }

    async function build(project, { stdout, stderr }) {
      await project.restoreInstallState();
      for (const { release, folder, event } of job.build) {
        // The last is the instance with peers, or with a patch, if there is one.
        const found = [...project.storedPackages.values()].filter((pkg) => releaseOf(pkg) === release);
        const pkg = found.sort((a, b) => a.reference.length - b.reference.length).pop();
        const options = { cwd: npath.toPortablePath(folder), project, stdin: null, stdout, stderr };
        const code = event
          ? await scriptUtils.executePackageScript(pkg, event, [], options)
          : await scriptUtils.executePackageShellcode(pkg, "node-gyp rebuild", [], options);
        if (code) return code;
      }
      return 0;
    }

    class Job extends BaseCommand {
      async execute() {
        const configuration = await Configuration.find(this.context.cwd, this.context.plugins);
        const { project } = await Project.find(configuration, this.context.cwd);
        return job.install ? install(project, this.context.stdout) : build(project, this.context);
      }
    }
    Job.paths = [["safefix-job"]];

    // By the end of its address, each archive that safefix has downloaded and checked.
    async function wrapNetworkRequest(request, { target }) {
      const address = decodeURIComponent(String(target));
      const end = Object.keys(job.archives ?? {}).find((each) => address.endsWith(each));
      return end ? async () => ({ statusCode: 200, headers: {}, body: fs.readFileSync(job.archives[end]) }) : request;
    }

    return { commands: [Job], hooks: { wrapNetworkRequest } };
  },
};
