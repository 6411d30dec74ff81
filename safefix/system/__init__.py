"""The operating system: files, processes, HTTP, disks and the journal."""
