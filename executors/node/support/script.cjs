// Rewrites a module's imports and exports as a script can have them, on the same lines.
// Patterns find the candidates, and V8's parser says which are code rather than text.
'use strict';

const { compileFunction } = require('node:vm');

const STATEMENT =
  /(?<=^[ \t]*|;[ \t]*)(?:export\s+(?:default\s+)?|import\s*(?:([\w$*{][^'"();]*?)\s*from\s*)?('[^'\n]+'|"[^"\n]+")(\s*with\s*\{[^}]*\})?)/gm;
const CALL = /(?<![\w$.])import(?=\s*\()/g;

const blank = (text) => text.replace(/[^\n]/g, ' ');
const splice = (code, at, text) => code.slice(0, at) + text + code.slice(at + text.length);

function declaration(clause, from, attributes) {
  const load = `await __import(${from}, {${attributes?.replace('with', 'with:') ?? ''}})`;
  const [, first] = clause.match(/^([\w$]+)/) ?? [];
  const [, all] = clause.match(/\*\s*as\s+([\w$]+)/) ?? [];
  const [, named = ''] = clause.match(/\{([^}]*)\}/) ?? [];
  const picks = [first && `default: ${first}`, named.replace(/\/\/.*/g, '').replace(/\s+as\s+/g, ': ')];
  return `const {${picks.filter(Boolean)}} = ${load}${all ? `, ${all} = ${load}` : ''};`.replace(/\n/g, ' ');
}

/** The syntax error in `code` as the body of a function, or null. */
function syntaxError(code, parameters = []) {
  try {
    compileFunction(code, parameters);
    return null;
  } catch (error) {
    return error;
  }
}

const parses = (code) => !syntaxError(`async () => {${code.replace(/^#!/, '//')}\n}`);
const isCode = (code, at) => !parses(splice(code, at, '@'));

/** Turns each import statement into a call of `__import`. */
function withoutImports(code, { keepExports = false } = {}) {
  if (parses(code)) return code;
  const bare = code.replace(STATEMENT, blank);
  return code.replace(STATEMENT, (statement, clause = '', from, attributes, at) => {
    if ((keepExports && !from) || parses(splice(bare, at, statement))) return statement;
    return (from ? declaration(clause, from, attributes) : '') + statement.replace(/[^\n]/g, '');
  });
}

function asScript(source) {
  const code = withoutImports(source);
  return code.replace(CALL, (word, at) => (isCode(code, at) ? '__import' : word));
}

module.exports = { asScript, isCode, parses, syntaxError, withoutImports };
