// Loads the bundle's CommonJS files with V8's code cache, as Node 20 cannot. Without a usable cache it is only slower.
const fs = require("node:fs");
const { dirname, join } = require("node:path");
const { Script } = require("node:vm");

/** Libraries ask for these when they load, and most commands never use them. Each takes Node a millisecond or more. */
const LOADED_ON_USE = /^(node:)?(child_process|fs\/promises|v8)$/;
const WEEK_MS = 7 * 86_400_000;
const base = process.env.XDG_CACHE_HOME || `${process.env.HOME}/.cache`;
const directory = base.startsWith("/") ? `${base}/q2c` : undefined;

module.exports = function requireCached(entry, job) {
  const modules = new Map();
  const uncached = new Map();
  // Only after a success: a refused command compiles little, and must leave nothing behind.
  process.once("exit", (code) => code === 0 && uncached.size > 0 && writeCaches(uncached));

  function load(filename) {
    if (modules.has(filename)) return modules.get(filename).exports;
    const module = { exports: {} };
    modules.set(filename, module);
    // V8 compares only a source's length, so the cache's name must change whenever the file does.
    const { ino, ctimeMs } = fs.statSync(filename);
    const path = directory && `${directory}/${job}-${process.version}-${process.arch}-${ino}-${ctimeMs}`;
    const cachedData = path && readCache(path);
    const source = `(function (exports, require, module, __filename, __dirname) {${fs.readFileSync(filename, "utf8")}\n})`;
    const script = new Script(source, { filename, cachedData });
    if (path && (!cachedData || script.cachedDataRejected)) uncached.set(path, script);
    const requireNear = (name) => (name.startsWith(".") ? load(join(dirname(filename), name)) : requireBuiltIn(name));
    script.runInThisContext()(module.exports, requireNear, module, filename, dirname(filename));
    return module.exports;
  }
  return load(entry);
};

function requireBuiltIn(name) {
  return LOADED_ON_USE.test(name) ? new Proxy({}, { get: (_, key) => require(name)[key] }) : require(name);
}

/**
 * A cache is code, so only one that nobody else could have written is used. V8 crashes on damaged bytes, so the file
 * holds them twice: comparing the halves takes less time than loading a checksum's module would.
 */
function readCache(path) {
  try {
    const file = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    const { uid, mode, size } = fs.fstatSync(file);
    const bytes = Buffer.allocUnsafeSlow(size);
    const trusted = uid === process.geteuid() && (mode & 0o022) === 0 && fs.readSync(file, bytes, 0, size, 0) === size;
    fs.closeSync(file);
    const data = bytes.subarray(0, size / 2);
    return trusted && data.equals(bytes.subarray(size / 2)) ? data : undefined;
  } catch {
    return undefined;
  }
}

function writeCaches(scripts) {
  try {
    fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
    for (const old of fs.readdirSync(directory).map((name) => `${directory}/${name}`))
      if (Date.now() - fs.statSync(old).mtimeMs > WEEK_MS) fs.rmSync(old, { force: true });
    for (const [path, script] of scripts) {
      const data = script.createCachedData();
      fs.writeFileSync(`${path}.${process.pid}`, Buffer.concat([data, data]), { mode: 0o600, flag: "wx" });
      fs.renameSync(`${path}.${process.pid}`, path);
    }
  } catch {
    // A read-only or full disk.
  }
}
