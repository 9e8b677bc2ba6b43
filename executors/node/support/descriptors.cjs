// Gives each of a session's calls working standard streams, whatever the last one did to them, and
// keeps a few descriptors for the session in case a call uses them all up.
'use strict';

const { closeSync, createReadStream, openSync } = require('node:fs');

const SPARES = 4;
const PRINTERS = ['log', 'info', 'warn', 'error', 'debug'];

/** Runs `work`, and says nothing if it fails. */
function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Node has no dup2(), but an `open` gets the lowest number that is free. */
function reopen(paths) {
  paths.forEach((path, fd) => {
    attempt(() => closeSync(fd));
    openSync(path, fd ? 'w' : 'r');
  });
}

const outputs = ['stdout', 'stderr'].map((name) => ({ name, stream: process[name] }));
const printers = Object.fromEntries(PRINTERS.map((name) => [name, console[name]]));
const spares = [];

for (const { stream } of outputs) stream._final = (done) => done(); // `end()` leaves it open.

exports.renewStreams = () => {
  reopen(['/onyx/stdin', '/onyx/stdout', '/onyx/stderr']);
  let stdin;
  const get = () => (stdin ??= createReadStream(null, { fd: 0, autoClose: false }));
  Object.defineProperty(process, 'stdin', { get, configurable: true });

  for (const { name, stream } of outputs) {
    attempt(() => Object.defineProperty(process, name, { get: () => stream, configurable: true }));
    delete stream.write;
    stream.setDefaultEncoding('utf8');
    while (stream.writableCorked) stream.uncork();
    stream._undestroy();
  }
  Object.assign(console, printers);
};

/** What a server prints while another language has its turn is dropped. */
exports.closeStreams = () => reopen(['/dev/null', '/dev/null', '/dev/null']);

exports.holdSpares = () => {
  for (let count = 0; count < SPARES; count += 1) attempt(() => spares.push(openSync('/dev/null')));
};

exports.releaseSpares = () => spares.splice(0).forEach((fd) => attempt(() => closeSync(fd)));
