// Preloaded into npm, so that it follows no URL or repository that a package names.
// npm gets everything through pacote, and only its newest versions refuse these themselves.
'use strict';

const Module = require('node:module');

const load = Module._load;
const hosts = new Set(); // The registry's, and those that it serves its files from.
let guarded = false;

function guard(pacote, parse) {
  for (const name of ['manifest', 'packument', 'resolve', 'extract', 'tarball']) {
    const original = pacote[name];
    pacote[name] = Object.assign(async (wanted, ...rest) => {
      const { type, fetchSpec, name: dependency } = parse(wanted);
      hosts.add(new URL(rest.at(-1)?.registry ?? 'https://none.invalid').host);
      const isListed = name === 'extract' && type === 'remote' && hosts.has(new URL(fetchSpec).host);
      if (['remote', 'git'].includes(type) && !isListed) {
        throw new Error(`The dependency ${dependency ?? fetchSpec} is named by URL.`);
      }
      const found = await original(wanted, ...rest);
      if (name === 'manifest' && found.dist?.tarball && type !== 'file' && type !== 'directory') {
        hosts.add(new URL(found.dist.tarball).host);
      }
      return found;
    }, original);
  }
}

Module._load = function (request, parent, ...rest) {
  const loaded = load.call(this, request, parent, ...rest);
  if (request === 'pacote' && !loaded.isGuarded) {
    guard(loaded, parent.require('npm-package-arg'));
    guarded = loaded.isGuarded = true;
  }
  return loaded;
};

process.on('exit', (status) => {
  if (!guarded && !status) {
    console.error('ERROR: This npm cannot be kept to its registry.');
    process.exitCode = 1;
  }
});
