'use strict';

const RESULT = /^\d{8}-\d{6}-[0-9a-f]{8}\//;
const { header, scheme } = document.body.dataset;
const find = (selector) => document.querySelector(selector);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

let token = ''; // It is never stored.
let files = [];

function pathOf(name) {
  return `${location.pathname.replace(/\/$/, '')}/${name.split('/').map(encodeURIComponent).join('/')}`;
}

async function send(method, name, body) {
  const headers = { Accept: 'application/json' };
  if (token) headers[header] = `${scheme} ${token}`.trim();
  const response = await fetch(pathOf(name), { method, headers, body });
  if (response.status === 401) showLogin(true);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function showLogin(isShown) {
  find('#login').hidden = !isShown;
  find('main').hidden = isShown;
}

/** Says what is going on while it does, and leaves the cause on the page if it fails. */
async function attempt(what, work) {
  const message = find('#messages').appendChild(make('p', { textContent: `${what}…` }));
  try {
    await work();
    message.remove();
  } catch (error) {
    Object.assign(message, { className: 'failure', textContent: `${what} failed. ${error.message}` });
  }
}

function showSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${+(bytes / 1024 ** power).toFixed(1)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

const showTime = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });

const linkTo = ({ name, url }) => pathOf(name) + new URL(url).search;

/** Its link may have expired while the page was open. */
function download(event, name) {
  event.preventDefault();
  attempt(`Downloading ${name}`, async () => {
    await refresh();
    const file = files.find((each) => each.name === name);
    if (!file) throw new Error('It is no longer there.');
    location.assign(linkTo(file));
  });
}

function rowFor({ name, size, modified, expires, url }) {
  const row = make('tr');
  const link = make('a', { textContent: name, href: linkTo({ name, url }), onclick: (event) => download(event, name) });
  const button = make('button', { textContent: 'Delete', onclick: () => confirm(`Delete ${name}?`) && remove([name]) });
  for (const cell of [link, showSize(size), showTime(modified), showTime(expires), button]) row.insertCell().append(cell);
  return row;
}

async function refresh() {
  const listing = await (await send('GET', '')).json();
  files = listing.files;
  const used = files.reduce((sum, file) => sum + file.size, 0);
  find('#usage').textContent = `You are using ${showSize(used)} of ${showSize(listing.quota)}.`;
  find('#clear').hidden = !files.some(({ name }) => RESULT.test(name));
  find('tbody').replaceChildren(...files.map(rowFor));
  showLogin(false);
}

async function inTurn(steps) {
  document.querySelectorAll('.failure').forEach((each) => each.remove());
  for (const [what, work] of [...steps, ['Listing your files', refresh]]) await attempt(what, work);
}

const remove = (names) => inTurn(names.map((name) => [`Deleting ${name}`, () => send('DELETE', name)]));

function upload(chosen) {
  const isWanted = (file) => !files.some(({ name }) => name === file.name.normalize()) || confirm(`Replace ${file.name}?`);
  return inTurn([...chosen].filter(isWanted).map((file) => [`Uploading ${file.name}`, () => put(file)]));
}

async function put(file) {
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error('It cannot be read. If it is a folder, zip it first.');
  });
  await send('PUT', file.name, file);
}

find('#login').onsubmit = (event) => {
  event.preventDefault();
  token = find('#token').value.trim().replace(new RegExp(`^${scheme} +`, 'i'), '');
  inTurn([]);
};
find('#picker').onchange = ({ target }) => {
  upload(target.files);
  target.value = '';
};
find('#clear').onclick = () => {
  const names = files.map(({ name }) => name).filter((name) => RESULT.test(name));
  if (confirm(`Delete the ${names.length} files that runs have made?`)) remove(names);
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  upload(event.dataTransfer.files);
};

// A gateway may add the credential itself.
refresh().catch(() => showLogin(true));
