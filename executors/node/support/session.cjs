// Runs one call after another in the same global scope, as a browser's console does: declarations
// stay, may be made again, and `await` works at the top level.
'use strict';

const { createHook } = require('node:async_hooks');
const fs = require('node:fs');
const inspector = require('node:inspector');
const Module = require('node:module');
const path = require('node:path');
const vm = require('node:vm');

const descriptors = require('./descriptors.cjs');
const { takeOut } = require('./project.cjs');
const { asScript } = require('./script.cjs');

const { readFile } = fs; // A program may leave a mock in its place.

// Node loads a URL only once, so the workspace's modules get one for each call, as they may have changed.
const INHERIT_QUERY = `data:text/javascript,${encodeURIComponent(`
  export async function resolve(name, context, next) {
    const found = await next(name, context);
    const [query = ''] = /\\?call=\\d+$/.exec(context.parentURL) ?? [];
    return name.startsWith('.') ? { ...found, url: found.url + query } : found;
  }`)}`;
let calls = 0;
let hooked = false;

function fresh(name) {
  if (!name.startsWith('.')) return name;
  if (!hooked) Module.register(INHERIT_QUERY);
  hooked = true;
  return `${name}?call=${calls}`;
}

/** `require` and `import` as a file in this folder has them. */
function loadersIn(folder) {
  const file = path.join(folder, 'session.cjs');
  const host = Object.assign(new Module(file), { filename: file });
  host._compile('exports.import = (name, options) => import(name, options)', file);
  return { require: Module.createRequire(file), import: host.exports.import };
}

let firstSet;

function prepareGlobals(file, args) {
  const local = loadersIn(path.dirname(file));
  // Node remembers a failed look-up for good, so packages are sought where this call's really are.
  // A project's have a copy in the workspace, which serves until they change.
  const set = fs.existsSync('/onyx/packages') && fs.realpathSync.native('/onyx/packages');
  firstSet ??= set;
  const lent = set && set !== firstSet && fs.existsSync(`${set}/tree/node_modules`) ? `${set}/tree` : set;
  const loaders = (name) => {
    const [root] = name.match(/^(@[^/]+\/)?\w[^/]*/) ?? [];
    return lent && root && fs.existsSync(`${lent}/node_modules/${root}`) ? loadersIn(lent) : local;
  };
  const main = Object.assign(new Module('.'), { filename: file });
  Object.assign(globalThis, {
    require: Object.assign((name) => loaders(name).require(name), local.require, { main }),
    __import: (name, options) => loaders(name).import(fresh(name), options),
    module: main,
    exports: main.exports,
    __filename: file,
    __dirname: path.dirname(file),
  });
  for (const loaded of Object.keys(require.cache)) {
    const mayHaveChanged = !(set && loaded.includes('/node_modules/'));
    if (loaded.startsWith(path.dirname(file)) && mayHaveChanged) delete require.cache[loaded];
  }
  process.argv.splice(1, Infinity, file, ...args);
}

module.exports = function runSession(firstJob, { reply, wordsOf, isTypeScript }) {
  const session = new inspector.Session();
  session.connect();
  const workspace = process.cwd();
  let settled;
  let functions;
  const timers = new Map();
  createHook({
    init: (id, type, _, timer) => type === 'Timeout' && timers.set(id, timer),
    destroy: (id) => timers.delete(id),
  }).enable();

  /** Ends the call early: nothing that it started may hold up this call or the next. */
  function fail(status, message) {
    if (message) console.error(message);
    process.exitCode = status;
    timers.forEach((timer) => clearTimeout(timer));
    for (const handle of process._getActiveHandles()) handle.unref?.();
  }

  function run([, source, ...args]) {
    process.chdir(workspace);
    descriptors.renewStreams();
    const file = path.resolve(source);
    calls += 1;
    settled = false;
    process.exitCode = undefined;
    timers.clear(); // An earlier call's are not this one's to end.
    prepareGlobals(file, args);
    if (fs.existsSync('/onyx/build/functions.json')) functions ??= require('./functions.cjs');
    functions?.renew();
    let code = fs.readFileSync(file, 'utf8').replace(/^#!/, '//');
    takeOut(file, code);
    if (isTypeScript(code, file)) {
      const typescript = require('./typescript.cjs');
      code = typescript.forSession(code, file);
      globalThis.__import = typescript.importing(globalThis.require, globalThis.__import);
    }
    code = asScript(code);
    const request = { expression: `${code}\n;undefined\n//# sourceURL=${file}`, replMode: true };
    descriptors.holdSpares();
    const evaluate = () =>
      session.post('Runtime.evaluate', request, (_, answer) => {
        settled = true;
        const { exception, lineNumber } = answer?.exceptionDetails ?? {};
        if (!exception) return;
        const text = String(exception.description ?? exception.value);
        const own = text.split(/\n +at .*node:inspector/)[0];
        const line = Module.findSourceMap(file)?.findEntry(lineNumber, Infinity).originalLine ?? lineNumber;
        fail(1, own.includes(file) ? own : `${file}:${line + 1}\n${own}`);
      });
    try {
      vm.runInNewContext('evaluate()', { evaluate }, { breakOnSigint: true });
    } catch {
      fail(130);
    }
  }

  process.on('SIGINT', () => fail(130));
  process.on('uncaughtException', (error) => fail(1, error));
  process.on('beforeExit', (status) => {
    // Node's test runner reports as the process ends, and cannot start again.
    if (process.moduleLoadList.includes('NativeModule internal/test_runner/harness')) return;
    if (!settled && !status) {
      console.error('The code awaits a promise that nothing will ever settle.');
      status = 13;
    }
    descriptors.releaseSpares();
    descriptors.closeStreams();
    reply(status & 255);
    // A server that an earlier call has left goes on answering while this waits.
    readFile('/onyx/jobs', 'utf8', (_, text) => setImmediate(run, wordsOf(text)));
  });
  // This starts the threads that the wait needs, while the process cap still has room for them.
  fs.stat('/', () => setImmediate(run, firstJob));
};
