// A RegExp as a pattern for Rust's regex crate, which does the searching.
//
// The source cannot be passed as it is. There \d, \w and \b take in all of Unicode, \< is a word
// boundary, a lone { is an error, and [, && and ~~ mean something inside a class. So it is read a
// token at a time, and may be taken to be valid: JavaScript has already compiled it.
'use strict';
const { invalid } = require('./check.js');

const SPACE = String.raw`\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}`;
/** @type {Record<string, string>} */
const SETS = { d: '0-9', w: '0-9A-Za-z_', s: SPACE };
/** @type {Record<string, string>} */
const CONTROLS = { t: '\t', n: '\n', v: '\v', f: '\f', r: '\r', b: '\b', 0: '\0' };
const ANY = String.raw`\x00-\x{10FFFF}`;
const NOT_A_LINE_END = String.raw`[^\n\r\x{2028}\x{2029}]`;

/** @param {string} character */
function literal(character) {
  if (/^[\w ]$|^[^\0-\x7f]$/u.test(character)) return character;
  return `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
}

class Translation {
  /** @param {RegExp} regex */
  constructor(regex) {
    this.regex = regex;
    this.rest = regex.source;
    this.unicode = /[uv]/.test(regex.flags);
    this.nestedSets = regex.flags.includes('v');
  }

  /**
   * Takes `token`, which begins with ^, if it comes next.
   * @param {RegExp} token
   */
  take(token) {
    const match = token.exec(this.rest);
    if (match) this.rest = this.rest.slice(match[0].length);
    return match;
  }

  /** @param {string} what */
  refusal(what) {
    return invalid(`Cannot search for ${this.regex}: it has ${what}. Match without that, then test the output.`);
  }

  pattern() {
    if (this.regex.sticky) throw this.refusal('the y flag');
    let pattern = this.regex.ignoreCase ? '(?i)' : '';
    while (this.rest) pattern += this.token();
    return pattern;
  }

  token() {
    if (this.take(/^\(\?<?[=!]/)) throw this.refusal('a lookahead or lookbehind');
    if (this.take(/^\(\?(:|<[^>]*>)|^\((?!\?)/)) return '(?:';
    if (this.take(/^\(\?/)) throw this.refusal('a group with flags of its own');
    if (this.take(/^\./)) return this.regex.dotAll ? `[${ANY}]` : NOT_A_LINE_END;
    if (this.take(/^\[/)) return this.set();
    const boundary = this.take(/^\\[bB]/);
    if (boundary) return `(?-u:${boundary[0]})`;
    return this.take(/^[$^|)*+?]|^\{\d+(,\d*)?\}/)?.[0] ?? this.shorthand() ?? this.character();
  }

  /**
   * A class, from after its [.
   * @returns {string}
   */
  set() {
    const negated = Boolean(this.take(/^\^/));
    if (this.take(/^\]/)) return negated ? `[${ANY}]` : `[^${ANY}]`;
    let members = '';
    while (!this.take(/^\]/)) members += this.member();
    return `[${negated ? '^' : ''}${members}]`;
  }

  member() {
    if (this.nestedSets) {
      if (this.take(/^\\q/)) throw this.refusal('\\q');
      const nested = this.take(/^\[/) ? this.set() : this.take(/^(&&|--)/)?.[0];
      if (nested) return nested;
    }
    const shorthand = this.shorthand();
    const first = shorthand ?? this.character();
    if (!this.take(this.nestedSets ? /^-(?!-)/ : /^-(?!\])/)) return first;
    // Beside \d and the like, a dash is only a dash.
    const last = this.shorthand();
    return first + (shorthand || last ? literal('-') : '-') + (last ?? this.character());
  }

  /** \d, \p{…} and the like, if one comes next. */
  shorthand() {
    const letter = this.take(/^\\([dws])/i)?.[1];
    if (letter) return letter in SETS ? `[${SETS[letter]}]` : `[^${SETS[letter.toLowerCase()]}]`;
    return this.unicode ? this.take(/^\\p\{[^}]*\}/i)?.[0] : undefined;
  }

  character() {
    if (this.take(/^\\([1-9]|0\d|k<)/)) throw this.refusal('a backreference or an octal escape');
    const character = this.escaped() ?? this.take(/^\\(?=c)/)?.[0] ?? this.take(/^\\?([^])/u)?.[1] ?? '';
    if (/\p{Surrogate}/u.test(character)) throw this.refusal('half of a surrogate pair');
    return literal(character);
  }

  /** A character that is written as a code, if one comes next. */
  escaped() {
    const units = this.take(/^\\u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)/) ?? this.take(/^\\u(\p{AHex}{4})/u);
    if (units) return String.fromCharCode(...units.slice(1).map((hex) => parseInt(hex, 16)));
    const point = this.take(/^\\x(\p{AHex}{2})/u) ?? (this.unicode ? this.take(/^\\u\{(\w+)\}/) : null);
    if (point) return String.fromCodePoint(parseInt(point[1], 16));
    const control = this.take(/^\\c([A-Za-z])/);
    if (control) return String.fromCharCode(control[1].charCodeAt(0) % 32);
    const named = this.take(/^\\([tnvfrb0])/);
    return named ? CONTROLS[named[1]] : undefined;
  }
}

/** @param {RegExp} regex */
const toPattern = (regex) => new Translation(regex).pattern();

module.exports = { toPattern };
