// Lets Node load TypeScript. esbuild removes the types, and source maps keep line numbers true.
// Node's own support will not do: it takes no enums, and a distribution may build it out.
'use strict';

const { spawnSync } = require('node:child_process');
const { existsSync, readFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname } = require('node:path');
const { fileURLToPath } = require('node:url');
const { isModuleNamespaceObject } = require('node:util/types');

const { withoutImports } = require('./script.cjs');

const TYPESCRIPT = /^file:.*\.([cm]?)ts(x?)(\?.*)?$/;
const STANDARD_DECORATORS = /DecoratorContext|\baccessor\s|,\s*_?(context|ctx)\s*[:)]/;
const ONLY_BY_IMPORT = ['ERR_REQUIRE_ASYNC_MODULE', 'ERR_PACKAGE_PATH_NOT_EXPORTED'];

/** Gives `code` on success, and `error` if esbuild did not take the source. */
function esbuild(source, file, options, compilerOptions = {}) {
  // Decorators come in two kinds, and only their own text tells which is meant.
  const experimentalDecorators = source.includes('PropertyDescriptor') || !STANDARD_DECORATORS.test(source);
  const tsconfig = JSON.stringify({ compilerOptions: { experimentalDecorators, ...compilerOptions } });
  const always = [
    ...[`--sourcefile=${file}`, '--sourcemap=inline', '--charset=utf8', '--log-level=error'],
    ...['--platform=node', `--target=node${process.versions.node}`, `--tsconfig-raw=${tsconfig}`],
  ];
  const done = spawnSync('esbuild', [...always, ...options], { input: source, encoding: 'utf8', maxBuffer: Infinity });
  if (done.error) return { error: `TypeScript needs esbuild in the image: ${done.error.message}` };
  return done.status === 0 ? { code: done.stdout } : { error: done.stderr.trim() };
}

function codeOf({ code, error }) {
  if (error === undefined) return code;
  throw Object.assign(new SyntaxError(error), { stack: `SyntaxError: ${error}` });
}

/** Imports as compiled TypeScript does: by `require`, so that every export has its name. */
exports.importing = (require, dynamicImport) => async (name, options) => {
  if (Module.isBuiltin(name)) return dynamicImport(name, options);
  try {
    const found = require(name);
    return found?.__esModule || isModuleNamespaceObject(found) ? found : { ...found, default: found };
  } catch (error) {
    if (ONLY_BY_IMPORT.includes(error.code)) return dynamicImport(name, options);
    throw error;
  }
};

const IMPORTING = `
function __import(...words) {
  const require = process.getBuiltinModule('module').createRequire(import.meta.url);
  return require(${JSON.stringify(__filename)}).importing(require, (name, options) => import(name, options))(...words);
}`;

/** A file is CommonJS unless it awaits at its top level, or an ES module imports it. */
function load(url, context, next) {
  const [, kind, jsx] = TYPESCRIPT.exec(url) ?? [];
  if (kind === undefined) return next(url, context);
  const file = fileURLToPath(url);
  const source = readFileSync(file, 'utf8');
  const main = file === process.argv[1];
  const as = (format, ...more) => esbuild(source, file, [`--loader=ts${jsx}`, `--format=${format}`, ...more]);

  if (kind === 'c' || ![...context.conditions].includes('import')) {
    const meta = JSON.stringify({ url, filename: file, dirname: dirname(file), main });
    // In a block, it may declare a __dirname of its own, as a module would.
    const { code } = as('cjs', `--define:import.meta=${meta}`, '--banner="use strict"; {', '--footer=}');
    if (code !== undefined) return { format: 'commonjs', source: code, shortCircuit: true };
  }
  const made = as('esm');
  if (main && made.error) {
    console.error(`SyntaxError: ${made.error}`); // Node would first quote the line that throws.
    process.exit(1);
  }
  const code = withoutImports(codeOf(made), { keepExports: true }) + IMPORTING;
  return { format: 'module', source: code, shortCircuit: true };
}

/** TypeScript names its own files with no suffix, or with the one that they get when compiled. */
function resolve(name, context, next) {
  if (name.startsWith('.') && /^file:(?!.*\/node_modules\/)/.test(context.parentURL)) {
    const [path, query = ''] = name.split(/(?=\?)/);
    const meant = [`${path}.ts`, `${path}.tsx`, `${path}/index.ts`];
    if (!existsSync(new URL(path, context.parentURL))) meant.push(path.replace(/js(x?)$/, 'ts$1'), `${path}.js`);
    const found = meant.find((each) => existsSync(new URL(each, context.parentURL)));
    if (found) return next(found + query, context);
  }
  return next(name, context);
}

let enabled = false;

exports.enable = () => {
  if (enabled || !Module.registerHooks) return;
  enabled = true;
  process.setSourceMapsEnabled(true);
  Module.registerHooks({ load, resolve });
};

/** Whether the code gets further as TypeScript than as JavaScript, and this Node can load it. */
exports.isNeededFor = (source) => {
  const reach = (loader) => {
    const { error } = esbuild(source, 'main', [`--loader=${loader}`]);
    return error === undefined ? Infinity : Number(/main:(\d+):/.exec(error)?.[1]);
  };
  return 'registerHooks' in Module && reach('ts') > reach('js');
};

/** Node maps a frame by its file's name, which a session's code has under another property. */
function withFileName(frame) {
  const get = (_, key) => frame[key === 'getFileName' ? 'getScriptNameOrSourceURL' : key]?.bind(frame);
  return new Proxy(frame, { get });
}

const mapHolders = [];
const nodesOwnTrace = Error.prepareStackTrace;
const sessionTrace = (error, frames) => nodesOwnTrace(error, frames.map(withFileName));

/** A session's code as JavaScript. Imports stay even if unused, since a later call may use them. */
exports.forSession = (source, file) => {
  exports.enable();
  if (Error.prepareStackTrace === nodesOwnTrace) Error.prepareStackTrace = sessionTrace;
  const code = codeOf(esbuild(source, file, ['--loader=ts'], { preserveValueImports: true }));
  // Node looks for a source map only in what it compiles itself, and keeps it as long as that module.
  mapHolders.push(new Module(file));
  mapHolders.at(-1)._compile(code.slice(code.lastIndexOf('//# sourceMappingURL')), file, 'commonjs');
  return code;
};
