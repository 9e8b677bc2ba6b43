// Rewrites a module's imports and exports as a script can have them, on the same lines.
// Patterns find the candidates, and V8's parser says which are code rather than text.
'use strict';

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

module.exports = function asScript(code, syntaxError) {
  const parses = (text) => !syntaxError(`async () => {${text}\n}`);
  if (!parses(code)) {
    const bare = code.replace(STATEMENT, blank);
    code = code.replace(STATEMENT, (statement, clause = '', from, attributes, at) => {
      if (parses(splice(bare, at, statement))) return statement;
      return (from ? declaration(clause, from, attributes) : '') + statement.replace(/[^\n]/g, '');
    });
  }
  return code.replace(CALL, (word, at) => (parses(splice(code, at, '@')) ? word : '__import'));
};
