- id: safefix
  name: safefix
  description: Reports dependency advisories when a manifest or lockfile changes. It changes nothing.
  entry: safefix audit --dry-run
  language: python
  pass_filenames: false
  files: (^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|(bun|uv|yarn)\.lock|[^/]*requirements[^/]*\.txt|requirements/[^/]+\.txt|(pyproject|safefix)\.toml)$
