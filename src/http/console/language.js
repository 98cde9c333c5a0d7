// The reader's language, and the words in it.

import { WORDS } from "./words.js";

/** @typedef {keyof typeof WORDS} Word */

let isChinese = (localStorage.getItem("msgx.language") ?? navigator.language).startsWith("zh");

/** @type {() => "en" | "zh-CN"} */
export const language = () => (isChinese ? "zh-CN" : "en");

/** Changes to the other language, and remembers it. */
export function switchLanguage() {
  isChinese = !isChinese;
  localStorage.setItem("msgx.language", language());
}

/**
 * A phrase, with each `{name}` filled in. Where it has `one|many` forms, `n` chooses.
 * @type {(word: Word, values?: Record<string, string | number>) => string}
 */
export function t(word, values = {}) {
  const forms = WORDS[word][isChinese ? 1 : 0].split("|");
  return (forms.at(values.n === 1 ? 0 : -1) ?? "").replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name] ?? "";
    return typeof value === "number" ? count(value) : value;
  });
}

/**
 * The phrase for a code that the job sent, or the code itself if there is none.
 * @type {(group: string, code: string) => string}
 */
export function named(group, code) {
  const word = `${group}.${code}`;
  return Object.hasOwn(WORDS, word) ? t(/** @type {Word} */ (word)) : code;
}

const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/**
 * A number with its thousands apart, which both languages write alike.
 * @type {(number: number) => string}
 */
export const count = (number) => GROUPED.format(number);
