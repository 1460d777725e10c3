// Links, menus and pages, which all work by changing the address.
import { choose, control, link, state } from "./address.js";
import { badge, html } from "./dom.js";
import { breakable, whole } from "./format.js";
import { data } from "./payload.js";
import { baseline, overall, scopes } from "./results.js";

export const profileState = (profile, scope = overall) => ({ view: "profile", profile: profile.name, scope: scope !== overall && scope.name });

export const profileLink = (profile, scope) => link(profileState(profile, scope), {}, breakable(profile.name));

export const roleBadges = (profile) => [
  profile === baseline && badge("baseline"),
  profile.name === data.about.best && badge("best"),
  profile.name === data.about.bestWithoutHarm && profile.name !== data.about.best && badge("best without harm", "best"),
];

/** `options` are pairs of a value and its text. */
export function menu(key, label, options, chosen) {
  const onchange = ({ target }) => choose({ [key]: target.value, page: null }, target);
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  return html("label", {}, label, html("select", { id: `choose-${key}`, onchange }, items));
}

export function scopeMenu(scope) {
  const options = scopes.map(({ name, members }) => [name, `${name} (${whole(members.length)})`]);
  return scopes.length > 1 && menu("scope", "Scope", options, scope.name);
}

/** The items of the page that `state[key]` names, and links to the pages around it. */
export function paged(key, items, size, noun) {
  const last = Math.ceil(items.length / size);
  if (last <= 1) return [items, null];
  const page = Math.min(Math.max(parseInt(state[key]) || 1, 1), last);
  const shown = items.slice((page - 1) * size, page * size);
  const turn = (id, to, text) => control(`${key}-${id}`, { [key]: to }, { "aria-disabled": to === page && "true" }, text);
  const links = html("p", { class: "choices" },
    turn("previous", Math.max(page - 1, 1), "Previous"),
    turn("next", Math.min(page + 1, last), "Next"),
    html("span", { class: "quiet" }, `${whole((page - 1) * size + 1)} to ${whole((page - 1) * size + shown.length)} of ${whole(items.length)} ${noun}`));
  return [shown, links];
}

/**
 * The first items and any that are pinned, or all if `state[key]` is set; a link that switches; and
 * whether some are left out just before an item.
 */
export function shortened(key, items, size, noun, isPinned = () => false) {
  const few = items.filter((item, at) => at < size || isPinned(item));
  const followsGap = (item) => !state[key] && item !== items[0] && !few.includes(items[items.indexOf(item) - 1]);
  if (few.length === items.length) return [items, null, followsGap];
  const text = state[key] ? "Show fewer" : `Show all ${whole(items.length)} ${noun}`;
  return [state[key] ? items : few, html("p", { class: "choices" }, control(key, { [key]: !state[key] && "all" }, {}, text)), followsGap];
}
