// Runs the real npm once for each line of input, in one process: loading it is most of a small run.
const { Writable } = require('node:stream')
const Npm = require(`${process.argv[2]}/lib/npm.js`)
const environment = { ...process.env }
process.argv.length = 2

async function run ({ words, cwd, env }) {
  let stdout = ''
  const collect = new Writable({ write (chunk, _, done) { stdout += chunk; done() } })
  const discard = new Writable({ write (chunk, _, done) { done() } })
  process.env = { ...environment, ...env }
  process.exitCode = 0
  process.chdir(cwd)
  const npm = new Npm({ argv: [...words, '--logs-max=0'], stdout: collect, stderr: discard })
  try {
    const { command, args } = await npm.load()
    await npm.exec(command, args)
  } catch {
    process.exitCode = 1
  }
  npm.unload()
  return { code: process.exitCode, stdout }
}

(async () => {
  for await (const line of require('node:readline').createInterface({ input: process.stdin })) {
    process.stdout.write(`${JSON.stringify(await run(JSON.parse(line)))}\n`)
  }
})()
