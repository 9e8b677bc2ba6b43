// Keeps a call's own code out of its project's tree, by removing the file once it has been read.
// Its path stays what it was, so `require` and `import` find what is beside it.
'use strict';

const { existsSync, rmSync } = require('node:fs');
const Module = require('node:module');
const { pathToFileURL } = require('node:url');

const NOTE = '/onyx/out/in-project';
const MAY_NEED_ITS_FILE = /\b(Worker|fork|realpath(Sync)?)\(|\bexecPath\b|File(Sync)?\(__filename/;

/** For a file that has been read already. */
exports.takeOut = (file, code) => {
  if (!existsSync(NOTE) || MAY_NEED_ITS_FILE.test(code)) return;
  rmSync(file);
  rmSync(NOTE);
};

/** For a file that Node is about to load. */
exports.takeOutWhenLoaded = (file, code) => {
  if (!existsSync(NOTE)) return;
  const hooks = Module.registerHooks?.({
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
};
