// Keeps npm's and pnpm's compiled code between starts, as Node 22 and later do by themselves, and where npm's
// modules lie. That takes a third to a half off each start.
const fs = require('fs'), Module = require('module'), path = require('path'), v8 = require('v8'), vm = require('vm')
const program = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : ''
const home = /[\\/](npm-cli\.js|pnpm\.cjs)$/.test(program) && path.dirname(path.dirname(program)) + path.sep

function useCache(file) {
  const {code, places} = fs.existsSync(file) ? v8.deserialize(fs.readFileSync(file)) : {code: new Map(), places: new Map()}
  const compile = Module.prototype._compile, resolve = Module._resolveFilename, fresh = new Map()

  Module._resolveFilename = function (request, parent, isMain, options) {
    const key = !options && parent?.filename?.startsWith(home) && `${parent.filename}\n${request}`
    const found = places.get(key) ?? resolve.call(this, request, parent, isMain, options)
    if (key && found.startsWith(home)) places.set(key, found)
    return found
  }

  Module.prototype._compile = function (source, filename, ...rest) {
    // Cached code cannot import an ES module, which npm does at every start and pnpm does not.
    const isCached = filename.startsWith(home) && (filename.endsWith('pnpm.cjs') || !source.includes('import('))
    if (!isCached) return compile.call(this, source, filename, ...rest)
    const cachedData = code.get(filename), importModuleDynamically = vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER
    const script = new vm.Script(Module.wrap(source.replace(/^#!.*/, '')), {filename, cachedData, importModuleDynamically})
    if (!cachedData || script.cachedDataRejected) fresh.set(filename, script)
    const require = Module.createRequire(filename)
    return script.runInThisContext().call(this.exports, this.exports, require, this, filename, path.dirname(filename))
  }

  // At exit, since a function is only compiled when it is first called.
  process.on('exit', () => {
    if (!fresh.size) return
    for (const [filename, script] of fresh) code.set(filename, script.createCachedData())
    try {
      fs.mkdirSync(path.dirname(file), {recursive: true})
      fs.writeFileSync(`${file}.${process.pid}`, v8.serialize({code, places}))
      fs.renameSync(`${file}.${process.pid}`, file)
    } catch {
      // The folder is another user's, or on Windows another process is reading the file.
      fs.rmSync(`${file}.${process.pid}`, {force: true})
    }
  })
}

if (home && !Module.enableCompileCache) {
  const {ino, ctimeMs} = fs.statSync(path.join(home, 'package.json'))
  useCache(path.join(process.env.NODE_COMPILE_CACHE, `${process.version}-${ino}-${ctimeMs}`))
}
