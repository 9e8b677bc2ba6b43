// Keeps a call's own code out of its project's tree, by removing the file once it has been read.
// Its path stays what it was, so `require` and `import` find what is beside it.
'use strict';

const { existsSync, rmSync } = require('node:fs');
const Module = require('node:module');
const { pathToFileURL } = require('node:url');

const NOTE = '/onyx/out/in-project';
const STARTS_OR_LOOKS_UP = /\b(Worker|fork|realpath(Sync)?)\(|\bexecPath\b.*(\bargv\b|\bmain\b)/;
const OWN_FILE = /__filename|import\.meta\.(url|filename)|\bargv\[1\]|\b(main|module)\.filename/;
const ONLY_ITS_PATH = [
  /\b(dirname|basename|createRequire|log)\((\w*\.?fileURLToPath\()?[\w.[\]]+\)/g,
  /\b__filename\s*=\s*\w*\.?fileURLToPath\(import\.meta\.url\)/g,
  /\bURL\([^,()]+,\s*import\.meta\.url\)/g,
  /\bif \(.*(import\.meta\.url.*argv\[1\]|argv\[1\].*import\.meta\.url)/g,
];

function isToLeave(code) {
  if (!existsSync(NOTE) || STARTS_OR_LOOKS_UP.test(code)) return false;
  return !OWN_FILE.test(ONLY_ITS_PATH.reduce((rest, use) => rest.replace(use, ''), code));
}

/** For a file that has been read already. */
exports.takeOut = (file, code) => {
  if (!isToLeave(code)) return;
  rmSync(file);
  rmSync(NOTE);
};

/** For a file that Node is about to load. */
exports.takeOutWhenLoaded = (file, code) => {
  if (!isToLeave(code)) return;
  if (Module.registerHooks) afterLoad(file, code);
  else if (file.endsWith('.mjs')) afterImportOnNode20(file);
  else afterRequireOnNode20(file, code);
};

function afterLoad(file, code) {
  const hooks = Module.registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      // A module that `require` has read is read again by `import`, if it awaits.
      const isLast = loaded.format !== 'module' || [...context.conditions].includes('import');
      if (url === pathToFileURL(file).href && loaded.source != null && isLast) {
        hooks.deregister();
        exports.takeOut(file, code);
      }
      return loaded;
    },
  });
}

function afterImportOnNode20(file) {
  const hooks = `
    import { rmSync } from 'node:fs';
    export async function load(url, context, next) {
      const loaded = await next(url, context);
      if (url === '${pathToFileURL(file)}') [new URL(url), '${NOTE}'].forEach((each) => rmSync(each));
      return loaded;
    }`;
  Module.register(`data:text/javascript,${encodeURIComponent(hooks)}`);
}

function afterRequireOnNode20(file, code) {
  const { _compile } = Module.prototype;
  Module.prototype._compile = function (...words) {
    Module.prototype._compile = _compile;
    exports.takeOut(file, code);
    return this._compile(...words);
  };
}
