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

// Node has no dup(), but a pipe can be opened again.
const reopen = (fd) => attempt(() => openSync(`/proc/self/fd/${fd}`, 'w'));
const outputs = ['stdout', 'stderr'].map((name) => ({
  name,
  stream: process[name],
  copy: reopen(process[name].fd),
}));
const printers = Object.fromEntries(PRINTERS.map((name) => [name, console[name]]));
const spares = [];

for (const { stream } of outputs) stream._final = (done) => done(); // `end()` leaves it open.

exports.renewStreams = () => {
  // An `open` gets the lowest number that is free.
  attempt(() => closeSync(0));
  openSync('/onyx/stdin');
  let stdin;
  const get = () => (stdin ??= createReadStream(null, { fd: 0, autoClose: false }));
  Object.defineProperty(process, 'stdin', { get, configurable: true });

  for (const { name, stream, copy } of outputs) {
    attempt(() => Object.defineProperty(process, name, { get: () => stream, configurable: true }));
    if (copy !== undefined) {
      attempt(() => closeSync(stream.fd));
      reopen(copy);
    }
    delete stream.write;
    stream.setDefaultEncoding('utf8');
    while (stream.writableCorked) stream.uncork();
    stream._undestroy();
  }
  Object.assign(console, printers);
};

exports.holdSpares = () => {
  for (let count = 0; count < SPARES; count += 1) attempt(() => spares.push(openSync('/dev/null')));
};

exports.releaseSpares = () => spares.splice(0).forEach((fd) => attempt(() => closeSync(fd)));
