name: safefix
version: "1"
description: Blocks fix and install commands that break a project's rules, and adds a section to hermes doctor.
provides_hooks:
  - pre_tool_call
