// Gives a program the functions that run in the host program. The host's side has the protocol.
'use strict';

const fs = require('node:fs');
const net = require('node:net');

const ABOUT = '/onyx/build/functions.json';
const AT_ONCE = 32;
const BYTES_AT_ONCE = 32 << 20; // The host holds only so much that it has yet to read.

/** One call's functions. Each connection carries one request at a time, and the rest wait. */
class Host {
  constructor({ port, longest }) {
    Object.assign(this, { port, longest, sockets: new Set(), idle: [], waiting: [], next: 0 });
  }

  async call(name, args) {
    if (this.isOver) throw new ReferenceError(`The function ${name} lasted only for the call that gave it.`);
    const request = Buffer.from(JSON.stringify([name, args, {}]));
    if (request.length > this.longest) throw new RangeError(`The arguments are over the limit of ${this.longest} bytes.`);
    const { value, error } = await new Promise((resolve, reject) => {
      this.waiting.push({ request, resolve, reject });
      this.sendNext();
    });
    if (error) throw Object.assign(new Error(error[1]), { name: error[0] });
    return value;
  }

  sendNext() {
    if (this.isOver || this.next === this.waiting.length) return;
    const sent = [...this.sockets].reduce((sum, each) => sum + (each.asked?.request.length ?? 0), 0);
    if (sent > BYTES_AT_ONCE) return;
    const socket = this.idle.pop() ?? (this.sockets.size < AT_ONCE && this.connect());
    if (!socket) return;
    socket.asked = this.waiting[this.next];
    this.waiting[this.next++] = undefined;
    if (this.next === this.waiting.length) this.next = this.waiting.length = 0;
    const length = Buffer.alloc(4);
    length.writeUInt32BE(socket.asked.request.length);
    socket.ref().write(Buffer.concat([length, socket.asked.request]));
  }

  connect() {
    const socket = net.connect({ host: '127.0.0.1', port: this.port, noDelay: true });
    let length;
    socket.on('readable', () => {
      length ??= socket.read(4)?.readUInt32BE();
      const answer = length && socket.read(length);
      if (!answer || answer.length < length) return;
      socket.asked.resolve(JSON.parse(answer));
      socket.asked = length = undefined;
      this.idle.push(socket.unref());
      this.sendNext();
    });
    socket.on('error', () => {}); // It closes next.
    socket.on('close', () => {
      this.sockets.delete(socket);
      this.idle = this.idle.filter((each) => each !== socket);
      if (!this.isOver) socket.asked?.reject(new Error('The host has hung up, as it does when it is sent too much.'));
      this.sendNext();
    });
    this.sockets.add(socket);
    return socket;
  }

  close() {
    this.isOver = true;
    this.sockets.forEach((socket) => socket.destroy());
  }
}

let host;
let lent = [];

/** Takes away an earlier call's functions, and makes this call's global. */
exports.renew = () => {
  host?.close();
  for (const { name, own, hidden } of lent) {
    if (globalThis[name] !== own) continue;
    if (hidden) Object.defineProperty(globalThis, name, hidden);
    else delete globalThis[name];
  }
  const about = fs.existsSync(ABOUT) ? JSON.parse(fs.readFileSync(ABOUT, 'utf8')) : { names: [] };
  const current = (host = new Host(about));
  lent = about.names.map((name) => {
    const hidden = Object.getOwnPropertyDescriptor(globalThis, name); // Such as `fetch`.
    const own = (...args) => current.call(name, args);
    Reflect.defineProperty(globalThis, name, { value: own, writable: true, configurable: hidden?.configurable ?? true });
    return { name, own, hidden };
  });
};
