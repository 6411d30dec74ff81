- id: safefix
  name: safefix
  description: Reports dependency advisories when a manifest or lockfile changes. It changes nothing.
  entry: safefix audit --dry-run
  language: python
  pass_filenames: false
  files: (^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|(uv|yarn)\.lock|\.yarnrc\.yml|bun\.lockb?|[^/]*requirements[^/]*\.txt|requirements/[^/]+\.txt|(pyproject|safefix)\.toml)$
