// Draws the view that the address names.
import { heading, html } from "./elements.js";
import { profileNamed, queryLabelled } from "./data.js";
import { follow, state } from "./controls.js";
import { questionView, questionsView } from "./questions.js";
import { profileView } from "./profile.js";
import { overview } from "./overview.js";

const REPORT_TITLE = document.title;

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
