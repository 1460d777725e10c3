// The view's state, which is kept in the address so that it can be sent, reloaded and gone back to.
import { html } from "./dom.js";

const parse = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

/** As `{view: "profile", profile: "bm25", scope: "tag:short"}`. */
export let state = parse(location.hash);
let draw;

const hashOf = (wanted) => `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;

export const link = (wanted, attributes, ...children) => html("a", { href: hashOf(wanted), ...attributes }, children);

/** A link that changes a part of this view. By its `id` it gets the focus back. */
export const control = (id, changes, attributes, ...children) => link({ ...state, ...changes }, { id, ...attributes }, children);

function record(method, hash, place = null) {
  try {
    history[method](place, "", new URL(hash, location.href));
  } catch (error) {
    if (error.name !== "SecurityError") throw error; // a notebook's frame has no address of its own
  }
}

/** Change the state without a step in the history or a new drawing, as while someone types. */
export function amend(changes) {
  const hash = hashOf({ ...state, ...changes });
  state = parse(hash);
  record("replaceState", hash);
}

const focusables = () => [...document.querySelectorAll("a, select, input")];

function go(hash, source) {
  const place = { focus: focusables().indexOf(source), scroll: scrollY };
  record("replaceState", hashOf(state), place);
  record("pushState", hash);
  state = parse(hash);
  draw();
  if (!source.id) return arrive();
  scrollTo(0, place.scroll);
  (document.getElementById(source.id) ?? visibleHeading()).focus();
}

export const choose = (changes, source) => go(hashOf({ ...state, ...changes }), source);

const visibleHeading = () => document.querySelector("main > :not([hidden]) h1");

function arrive(place) {
  (focusables()[place?.focus] ?? visibleHeading()).focus({ preventScroll: true });
  scrollTo(0, place?.scroll ?? 0);
}

export function follow(drawView) {
  draw = drawView;
  addEventListener("click", (event) => {
    const source = event.target.closest("a[href]");
    if (!source || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(source.getAttribute("href"), source);
  });
  addEventListener("popstate", (event) => {
    state = parse(location.hash);
    draw();
    arrive(event.state);
  });
  draw();
}
