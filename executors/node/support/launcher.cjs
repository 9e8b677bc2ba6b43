// Starts before the code arrives, waits for it, and then behaves as `node main.js` would.
'use strict';

const fs = require('node:fs');
const Module = require('node:module');
const path = require('node:path');

const { takeOutWhenLoaded } = require('./project.cjs');
const { asScript, isCode, parses, syntaxError } = require('./script.cjs');

const COMMONJS_NAMES = ['exports', 'require', 'module', '__filename', '__dirname'];
const MODULE_SYNTAX = /import statement|import\.meta|token 'export'|await/;
const TYPE_ARGUMENT = /\w<(number|string|boolean|bigint)>\(/g; // JavaScript reads two comparisons.

const reply = (status) => fs.writeFileSync('/onyx/replies', `${status}\n`);
const wordsOf = (job) => job.split('\0').slice(0, -1);

function isModule(code) {
  const error = syntaxError(code, COMMONJS_NAMES);
  if (!error) return false;
  // An `await` inside an expression, or `const require = ...`, fails with no word of modules.
  return MODULE_SYNTAX.test(error.message) || parses(code) || /^\s*(import|export)\b/m.test(code);
}

/** Whether it is TypeScript, whatever its name says. Only code that looks so costs a process. */
function isTypeScript(code, file) {
  if (/\.[cm]?tsx?['"]/.test(code)) require('./typescript.cjs').enable(); // It may import some.
  if (file.endsWith('.ts')) return true;
  if (!code.match(TYPE_ARGUMENT) && !syntaxError(code, COMMONJS_NAMES)) return false;
  const script = asScript(code);
  if (parses(script) && !/^\s*(import|export) type\b/m.test(code)) {
    return [...script.matchAll(TYPE_ARGUMENT)].some(({ index }) => isCode(script, index));
  }
  return require('./typescript.cjs').isNeededFor(code);
}

/** Models mix `require` with `import` and top-level `await`. */
function lendCommonJs(code, file) {
  if (!/\brequire\s*[(.]|\bexports\b|\b__(dir|file)name\b/.test(code)) return;
  const main = Object.assign(new Module('.'), { filename: file });
  Object.assign(globalThis, {
    require: Object.assign(Module.createRequire(file), { main }),
    module: main,
    exports: main.exports,
    __filename: file,
    __dirname: path.dirname(file),
  });
}

/** Node queues in memory what a full pipe will not take, and loses it on a crash or a timeout. */
function writeThrough(stream) {
  const { writeSync } = fs;
  stream._handle.setBlocking(true);
  stream._writev = null;
  stream._write = (chunk, encoding, done) => {
    const data = Buffer.from(chunk, encoding);
    for (let at = 0; at < data.length; ) {
      try {
        at += writeSync(stream.fd, data, at);
      } catch (error) {
        if (error.code !== 'EAGAIN') return done(error);
      }
    }
    return done();
  };
}

function packageType() {
  try {
    return JSON.parse(fs.readFileSync('package.json', 'utf8')).type;
  } catch {
    return undefined;
  }
}

/** The suffix settles the format, whatever a package.json says. */
function suffixFor(code, file) {
  if (isTypeScript(code, file)) return '.ts';
  return isModule(code) ? '.mjs' : packageType() === 'module' ? '.cjs' : '.js';
}

function run(source, args) {
  let file = path.resolve(source);
  const code = fs.readFileSync(file, 'utf8');
  const suffix = suffixFor(code, file);
  if (!file.endsWith(suffix)) {
    for (file = file.replace(/\.js$/, suffix); fs.existsSync(file); ) file += suffix;
    fs.renameSync(source, file);
  }
  if (suffix === '.ts') require('./typescript.cjs').enable();
  if (suffix === '.mjs' || suffix === '.ts') lendCommonJs(code, file);
  takeOutWhenLoaded(file, code);
  if (fs.existsSync('/onyx/build/functions.json')) require('./functions.cjs').renew();
  process.argv.splice(1, Infinity, file, ...args);
  delete require.cache[__filename];
  // From the event loop, so that no frame of this file shows in a stack trace.
  setImmediate(Module.runMain, file);
}

[process.stdout, process.stderr].forEach(writeThrough);

function waitForJob() {
  require('node:util').format('%s', [{}]); // Loads now what console.log would load later.
  reply(0);
  return wordsOf(fs.readFileSync('/onyx/jobs', 'utf8'));
}

const job = process.argv.length > 2 ? process.argv.slice(2) : waitForJob(); // A case brings its own.
if (job[0] !== 'run') require('./session.cjs')(job, { reply, wordsOf, isTypeScript });
else run(job[1], job.slice(2));
