// Forms that ask before a command, and the notice that follows it. Live updates never touch either.

import { reason } from "./api.js";
import { fixture, h, render } from "./dom.js";
import { t } from "./language.js";
import { refresh } from "./live.js";

/** @import { Content, Props } from "./dom.js" */

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} [detail] What the command will do.
 * @property {() => Content} [fields] Called again after each edit, so one field may depend on another.
 * @property {string} verb The label of the button that goes ahead.
 * @property {(answer: (name: string) => string) => Promise<string>} act Returns what to tell the operator.
 */

const NOTICE_MS = 6000;
let noticeTimer = 0;

/** @type {(text: string, tone: "good" | "bad") => void} */
function notify(text, tone) {
  render(fixture("notice"), h("p", { class: tone }, text));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => render(fixture("notice"), null), NOTICE_MS);
}

/**
 * Runs a command that needs no question, and says how it went.
 * @type {(command: Promise<unknown>, done: string) => Promise<void>}
 */
export async function attempt(command, done) {
  try {
    await command;
    notify(done, "good");
  } catch (error) {
    notify(reason(error), "bad");
  }
  refresh();
}

/**
 * Opens a form. If its command is refused, it stays open with the reason and all that was typed.
 * @type {(question: Question) => void}
 */
export function ask({ title, detail, fields, verb, act }) {
  const dialog = /** @type {HTMLDialogElement} */ (fixture("dialog"));
  let refusal = "";
  let isSending = false;

  /** @type {(event: SubmitEvent) => Promise<void>} */
  async function onsubmit(event) {
    event.preventDefault();
    if (isSending) return;
    const answers = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
    [isSending, refusal] = [true, ""];
    draw();
    try {
      notify(await act((name) => String(answers.get(name) ?? "").trim()), "good");
      dialog.close();
      refresh();
    } catch (error) {
      [isSending, refusal] = [false, reason(error)];
      if (dialog.open) draw();
      else notify(refusal, "bad");
    }
  }

  function draw() {
    const cancel = h("button", { type: "button", onclick: () => dialog.close() }, t("cancel"));
    const form = h(
      "form",
      { onsubmit, onchange: draw },
      h("h2", { id: "dialog-title" }, title),
      detail && h("p.quiet", null, detail),
      h("div.fields", null, fields?.()),
      refusal && h("p.callout.bad", { role: "alert" }, refusal),
      h("div.actions", null, cancel, h("button.primary", { "aria-busy": String(isSending) }, verb)),
    );
    render(dialog, form);
  }

  render(dialog, null);
  draw();
  dialog.showModal();
}

/**
 * A labelled input.
 * @type {(label: string, props: Props) => Content}
 */
export const field = (label, props) => h("label", null, label, h("input", { autocomplete: "off", ...props }));

/**
 * A labelled choice among values, each with its label.
 * @type {(label: string, props: Props, options: [string, string][], chosen?: string) => Content}
 */
export function choice(label, props, options, chosen) {
  const items = options.map(([value, text]) => h("option", { key: value, value, selected: value === chosen }, text));
  return h("label", null, h("span", null, label), h("select", props, items));
}
