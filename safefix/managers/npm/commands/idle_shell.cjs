// Preloaded, it makes Node a shell that runs nothing: npm starts a script as `SHELL -c SCRIPT`.
if (process.execArgv.includes("-c")) process.exit(0);
