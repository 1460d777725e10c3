// Draws the view that the address names.
import { follow, state } from "./address.js";
import { heading, html } from "./dom.js";
import { gridPlots } from "./grid_plots.js";
import { iterations } from "./iterations.js";
import { profileView } from "./profile_view.js";
import { questionsView } from "./question_list.js";
import { questionView } from "./question_view.js";
import { ranking, standings } from "./ranking.js";
import { profileNamed, queryLabelled } from "./results.js";
import { scopeMap } from "./scope_map.js";

const REPORT_TITLE = document.title;

function overview() {
  const ranked = standings();
  return [ranking(ranked), gridPlots(ranked), scopeMap(ranked), iterations()];
}

const notHere = (what) => [heading(`This report has no ${what}`), html("p", {}, "The address may be that of another report.")];

const VIEWS = new Map([
  ["questions", questionsView],
  ["profile", () => (profileNamed(state.profile) ? profileView(profileNamed(state.profile)) : notHere(`results for “${state.profile}”`))],
  ["question", () => (queryLabelled(state.query) ? questionView(queryLabelled(state.query)) : notHere(`question “${state.query}”`))],
  ["guide", () => []],
]);

follow(() => {
  const view = VIEWS.get(state.view) ?? overview;
  document.getElementById("verdict").hidden = view !== overview;
  document.getElementById("guide").hidden = state.view !== "guide";
  document.getElementById("view").replaceChildren(html("div", {}, view()));
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === (view === overview ? "#" : `#view=${state.view}`) ? "page" : null;
  }
  const subject = view !== overview && [state.query, state.versus ?? state.profile, state.scope].filter(Boolean).join(", ");
  document.title = subject ? `${subject} · ${REPORT_TITLE}` : REPORT_TITLE;
});
