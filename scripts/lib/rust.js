// Reads a crate's modules and what each one names, for every platform at once and with no compiler. It
// relies on the sources being formatted by rustfmt.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

/**
 * @typedef {object} Module
 * @property {string[]} path From the crate's root.
 * @property {Module | undefined} parent
 * @property {Map<string, Module>} children
 * @property {Map<string, string[][]>} imports The paths behind each name that `use` brings in, one for each platform.
 * @property {{ file: string, path: string[] }[]} mentions
 */

const TEST_ITEM = /^( *)#\[cfg\((?:test|all\(test,.*)\)\]\n(?: *(?:#\[|\/\/).*\n)*(?:.*[;,}]\n|[^]*?\n\1[}\]);]+\n)/gm;
const COMMENT_OR_LITERAL = /\/\/.*|\/\*[^]*?\*\/|\bb?r(#*)"[^]*?"\1|"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^][^']*)'/gu;
const INLINE_MODULE = /^(?:pub.*? )?mod (\w+) \{\n([^]*?)^\}/gm;
const FILE_MODULE = /((?:^#\[.*\n)*)^(?:pub.*? )?mod (\w+);/gm;
const USE = /\buse ([^;<]+);/g;

/**
 * Each path of a `use` tree, with the name that it gets.
 * @param {string} tree
 * @returns {[string, string[]][]}
 */
function expandUse(tree) {
  const innermost = /([\w:]*)\{([^{}]*)\}/;
  const items = (/** @type {string} */ list) => list.split(',').map((item) => item.trim()).filter(Boolean);
  while (innermost.test(tree)) {
    tree = tree.replace(innermost, (_, prefix, list) => items(list).map((item) => prefix + item).join());
  }
  return items(tree).map((item) => {
    const [full, alias] = item.split(' as ');
    const parts = full.replace(/::self$/, '').split('::');
    return [alias ?? parts[parts.length - 1], parts];
  });
}

/**
 * The child of that name. Modules for different platforms that share a name are read as one.
 * @param {Module | undefined} parent
 * @param {string} name
 * @returns {Module}
 */
function moduleIn(parent, name) {
  const fresh = { path: [...(parent?.path ?? []), name], parent, children: new Map(), imports: new Map(), mentions: [] };
  const module = parent?.children.get(name) ?? fresh;
  parent?.children.set(name, module);
  return module;
}

/**
 * A crate without its tests: its root module, and how many lines it has, comments and blank ones included.
 * @param {string} folder The one that holds lib.rs.
 */
function readCrate(folder) {
  /** @type {Map<string, number>} */
  const lines = new Map();

  /** @type {(module: Module, file: string, source: string) => void} */
  const readCode = (module, file, source) => {
    const own = source.replace(INLINE_MODULE, (_, name, body) => {
      readCode(moduleIn(module, name), file, body.replace(/^ {4}/gm, ''));
      return '';
    });
    const code = own.replace(COMMENT_OR_LITERAL, '');
    for (const [name, path] of [...code.matchAll(USE)].flatMap((match) => expandUse(match[1]))) {
      module.imports.set(name, [...(module.imports.get(name) ?? []), path]);
      module.mentions.push({ file, path });
    }
    for (const [path] of code.replace(USE, '').matchAll(/\w+(?:::\w+)+/g)) {
      module.mentions.push({ file, path: path.split('::') });
    }
  };

  /** @type {(module: Module, file: string, ownsFolder: boolean) => void} */
  const readFile = (module, file, ownsFolder) => {
    const source = fs.readFileSync(file, 'utf8').replaceAll('\r\n', '\n').replace(TEST_ITEM, '');
    lines.set(file, source.trimEnd().split('\n').length);
    readCode(module, file, source);
    const below = ownsFolder || path.basename(file) === 'mod.rs' ? path.dirname(file) : file.slice(0, -'.rs'.length);
    for (const [, attributes, name] of source.matchAll(FILE_MODULE)) {
      const given = [...attributes.matchAll(/path = "(.*)"/g)].map((match) => path.join(file, '..', match[1]));
      const usual = [path.join(below, `${name}.rs`), path.join(below, name, 'mod.rs')];
      const files = given.length > 0 ? given : usual.filter((each) => fs.existsSync(each));
      if (files.length === 0) throw new Error(`${file} declares the module ${name}, which has no file.`);
      for (const each of files) readFile(moduleIn(module, name), each, given.length > 0);
    }
  };

  const root = moduleIn(undefined, 'crate');
  readFile(root, path.join(folder, 'lib.rs'), true);
  return { root, lines: [...lines.values()].reduce((sum, count) => sum + count, 0) };
}

/**
 * The modules that define what `path` names in `from`, following imports and re-exports. A name from another
 * crate is put down to the module that imports it.
 * @param {Module} from
 * @param {string[]} path
 * @returns {Module[]}
 */
function definers(from, [first, ...rest]) {
  if (first === 'crate' && from.parent) return definers(from.parent, [first, ...rest]);
  const next = first === 'super' ? from.parent : ['crate', 'self'].includes(first) ? from : from.children.get(first);
  if (next) return definers(next, rest);
  const imported = from.imports.get(first)?.filter((path) => path[0] !== first);
  return imported?.flatMap((path) => definers(from, [...path, ...rest])) ?? [from];
}

/**
 * @param {Module} module
 * @returns {Module[]}
 */
const withDescendants = (module) => [module, ...[...module.children.values()].flatMap(withDescendants)];

/**
 * The circles among sibling modules, at every level: the shortest through each import that is part of one.
 * A module counts with all that is inside it. What a parent defines is free for its children to use.
 * @param {Module} root
 * @returns {{ from: string, to: string, file: string, name: string }[][]}
 */
function findCircles(root) {
  const edges = new Map();
  for (const module of withDescendants(root)) {
    const uses = module.mentions.flatMap((each) => definers(module, each.path).map((target) => ({ ...each, target })));
    for (const { file, path, target } of uses) {
      const depth = module.path.findIndex((name, index) => name !== target.path[index]);
      if (depth < 0 || depth >= target.path.length) continue;
      const [from, to] = [module, target].map((each) => each.path.slice(1, depth + 1).join('::'));
      if (!edges.has(`${from} ${to}`)) edges.set(`${from} ${to}`, { from, to, file, name: path.join('::') });
    }
  }

  const circles = new Map();
  for (const first of edges.values()) {
    // A map's loop also visits what is added on the way, which makes this a breadth-first search.
    const routes = new Map([[first.to, [first]]]);
    for (const [reached, route] of routes) {
      for (const edge of edges.values()) {
        if (edge.from === reached && !routes.has(edge.to)) routes.set(edge.to, [...route, edge]);
      }
    }
    const circle = routes.get(first.from);
    if (circle) circles.set(circle.map((edge) => edge.from).sort().join(), circle);
  }
  return [...circles.values()].sort((a, b) => a.length - b.length);
}

module.exports = { findCircles, readCrate };
