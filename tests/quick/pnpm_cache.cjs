// Keeps pnpm's compiled code between starts, as Node 22 and later do by themselves. It halves the time of a start.
const fs = require('fs'), Module = require('module'), path = require('path'), vm = require('vm')
const folder = process.env.NODE_COMPILE_CACHE, compile = Module.prototype._compile

function compileWithCache(source, filename, ...rest) {
  if (!filename.endsWith(path.join('dist', 'pnpm.cjs'))) return compile.call(this, source, filename, ...rest)
  const cache = path.join(folder, `pnpm-${process.version}-${source.length}`)
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined
  const importModuleDynamically = vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER
  const script = new vm.Script(Module.wrap(source.replace(/^#!.*/, '')), {filename, cachedData, importModuleDynamically})
  // At exit, since a function is only compiled when it is first called.
  if (!cachedData || script.cachedDataRejected) process.on('exit', () => save(cache, script.createCachedData()))
  const require = Module.createRequire(filename)
  return script.runInThisContext().call(this.exports, this.exports, require, this, filename, path.dirname(filename))
}

function save(file, data) {
  fs.mkdirSync(folder, {recursive: true})
  fs.writeFileSync(`${file}.${process.pid}`, data)
  fs.renameSync(`${file}.${process.pid}`, file)
}

if (!Module.enableCompileCache) Module.prototype._compile = compileWithCache
