// The frame: navigation, preferences, the token, and the page and flight that the address names.

import { get, isRefusal, reason, setToken, token } from "./api.js";
import { ask, field } from "./dialog.js";
import { fixture, h, render } from "./dom.js";
import { language, named, switchLanguage, t } from "./language.js";
import { Feed, isOperator, job, watch } from "./live.js";
import { alerts } from "./pages/alerts.js";
import { board } from "./pages/board.js";
import { deadLetters } from "./pages/dead-letters.js";
import { flight } from "./pages/flight.js";
import { jobs } from "./pages/jobs.js";
import { condition, pipeline } from "./pages/pipeline.js";
import { requests } from "./pages/requests.js";
import { resources } from "./pages/resources.js";
import { reviews } from "./pages/reviews.js";
import { badge, button, heading } from "./parts.js";
import { address, parameter, route } from "./route.js";
import { local, stamp } from "./time.js";

/** @import { Content } from "./dom.js" */
/** @import { Page } from "./live.js" */
/** @import { Tone } from "./parts.js" */
/** @import { Status } from "./types.js" */

/**
 * In the order of the keys 1 to 9 and 0. `open` counts what awaits a person there.
 * @type {{ name: string, page: Page<any>, apart?: boolean, open?: [Tone, (counts: Status["counts"]) => number] }[]}
 */
const PAGES = [
  { name: "pipeline", page: pipeline },
  { name: "arrivals", page: board("A"), apart: true },
  { name: "departures", page: board("D") },
  { name: "stands", page: resources("Stand") },
  { name: "gates", page: resources("Gate") },
  { name: "dead-letters", page: deadLetters, apart: true, open: ["bad", (n) => n.dead_letters + n.dead_deliveries] },
  { name: "alerts", page: alerts, open: ["warn", (n) => n.alerts] },
  { name: "reviews", page: reviews, open: ["warn", (n) => n.reviews] },
  { name: "requests", page: requests, apart: true, open: ["idle", (n) => n.requests] },
  { name: "jobs", page: jobs },
];
const THEMES = ["auto", "light", "dark"];

let theme = localStorage.getItem("msgx.theme") ?? "auto";
let pageFeed = new Feed(/** @type {Page<any>} */ (pipeline));
/** The open flight, and what had the focus before it. */
let drawer = { id: "", feed: new Feed(flight), opener: document.activeElement };

function switchTheme() {
  theme = THEMES[THEMES.indexOf(theme) + 1] ?? "auto";
  localStorage.setItem("msgx.theme", theme);
}

function askForToken() {
  ask({
    title: t("token.enter"),
    detail: t("token.detail"),
    fields: () => field(t("token"), { name: "token", type: "password", required: true }),
    verb: t("token.use"),
    async act(answer) {
      const before = token();
      setToken(answer("token"));
      const { access } = await get("status").catch((error) => {
        setToken(before);
        throw isRefusal(error, 401) ? new Error(t("token.wrong")) : error;
      });
      return named("access", access);
    },
  });
}

function forgetToken() {
  setToken("");
  location.reload();
}

/** @type {(current: string) => Content} */
function rail(current) {
  const { status, failure } = job;
  const links = PAGES.map(({ name, apart, open }, place) => {
    const waiting = open && status ? open[1](status.counts) : 0;
    const props = { href: address({}, name), class: apart && "apart", "aria-keyshortcuts": (place + 1) % 10 };
    const marked = { ...props, "aria-current": name === current && "page" };
    return h("a", marked, named("page", name), open && waiting > 0 && badge(open[0], waiting));
  });
  /** @type {(change: () => void) => () => void} */
  const drawAfter = (change) => () => (change(), draw());
  const state = status && condition(status, Boolean(failure));
  return h(
    "header.rail",
    null,
    h(
      "div.brand",
      null,
      h("img", { src: "console/icon.svg", alt: "", width: 22, height: 22 }),
      "msgx",
      state && h("a", { href: address({}, "pipeline") }, badge(state.tone, named("state", state.name))),
    ),
    h("nav", null, links),
    status && h("p.wall-clock", null, h("b", null, local(status.now).slice(11, 16)), status.zone),
    h(
      "div.preferences",
      null,
      button("other-language", drawAfter(switchLanguage), { class: "small" }),
      h("button.small", { onclick: drawAfter(switchTheme) }, named("theme", theme)),
      status && !isOperator() && button("token", askForToken, { class: "small" }),
      token() && button("token.forget", forgetToken, { class: "small" }),
    ),
  );
}

/** @type {(feed: Feed<any>, subject: string, title: Content) => Content} */
function follow(feed, subject, title) {
  const { status, failure } = job;
  if (status && !failure) feed.update(feed.page.subject?.() ?? subject, status);
  const problem = !failure && feed.failure ? h("p.callout.bad", { role: "alert" }, reason(feed.failure)) : null;
  if (status && feed.data !== undefined) return [problem, feed.page.view(feed.data, status)];
  return [null, title, problem ?? (!failure && h("p.quiet", null, t("loading")))];
}

/** @type {(name: string) => Content} */
function content(name) {
  const { status, failure } = job;
  if (isRefusal(failure, 401)) {
    const enter = h("p", null, button("token.enter", askForToken, { class: "primary" }));
    return h(
      "main",
      null,
      h("div.card.empty", null, h("h2", null, t("token.needed")), h("p", null, t("token.detail")), enter),
    );
  }
  const since = status ? t("offline.since", { at: stamp(status.now) }) : "";
  return h(
    "main",
    {
      key: name,
      tabindex: -1,
      class: [pageFeed.page.fills && "filling", failure && "stale"].filter(Boolean).join(" "),
    },
    Boolean(failure) &&
      h("p.callout.bad", { role: "alert" }, h("b", null, t("offline")), ` ${since} (${reason(failure)})`),
    follow(pageFeed, address({ flight: null }), heading(named("page", name))),
  );
}

function closeFlight() {
  location.assign(address({ flight: null }));
}

function flightDrawer() {
  const id = parameter("flight");
  if (id !== drawer.id) {
    if (!id && drawer.opener instanceof HTMLElement) drawer.opener.focus({ preventScroll: true });
    drawer = { id, feed: new Feed(flight), opener: drawer.id ? drawer.opener : document.activeElement };
  }
  if (!id || !job.status) return null;
  const label = t("flight.numbered", { id });
  return h(
    "aside.drawer",
    { key: id, tabindex: -1, "aria-label": label, shown: (element) => element.focus() },
    button("close", closeFlight, { class: "close", "aria-keyshortcuts": "Escape" }),
    follow(drawer.feed, id, heading(label)),
  );
}

function draw() {
  const { name = "pipeline", page = pipeline } = PAGES.find((each) => each.name === route().page) ?? {};
  if (pageFeed.page !== page) {
    pageFeed = new Feed(page);
    scrollTo(0, 0);
    // On a phone the links are a strip that scrolls.
    queueMicrotask(() =>
      document.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" }),
    );
  }
  const state = job.status && condition(job.status, Boolean(job.failure));
  const warning = state && state.tone !== "good" ? `${named("state", state.name)} · ` : "";
  document.title = `${warning}${named("page", name)} · msgx`;
  document.documentElement.lang = language();
  document.documentElement.dataset.theme = theme;
  const skip = button("skip", () => document.querySelector("main")?.focus(), { class: "skip" });
  render(fixture("app"), [skip, rail(name), content(name), flightDrawer()]);
}

/** @type {(event: KeyboardEvent) => void} */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || fixture("dialog").hasAttribute("open")) return;
  if (event.key === "Escape" && drawer.id) return closeFlight();
  if (event.target instanceof Element && event.target.matches("input, select")) return;
  const chosen = /^\d$/.test(event.key) && PAGES.at(Number(event.key) - 1);
  if (chosen) location.assign(address({}, chosen.name));
  const search = event.key === "/" && document.querySelector("input[type=search]");
  if (search instanceof HTMLInputElement) {
    event.preventDefault();
    search.focus();
  }
}

addEventListener("hashchange", draw);
addEventListener("keydown", onKey);
draw();
watch(draw);
