// Shows the first row that has no grade. Users' text only ever becomes text nodes.
const byId = (id) => document.getElementById(id);
const { id, file, rows } = JSON.parse(byId("data").textContent);
const STORAGE_KEY = `graphloop-grades-${id}`;
const choices = [...byId("choices").querySelectorAll("button")];

/** Those of the first rows, in order: any first part of the rows is a fair sample. */
let grades = [];

/** A private window or a mail program's viewer may refuse storage. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("forgetful").hidden = false;
  }
}

function restore() {
  withStorage((storage) => (grades = JSON.parse(storage.getItem(STORAGE_KEY) ?? "[]")));
  show();
}

function change(changed) {
  grades = changed;
  withStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify(grades)));
  show();
}

function marked(part, at) {
  return at % 2 ? Object.assign(document.createElement("mark"), { textContent: part }) : part;
}

function show() {
  const row = rows[grades.length];
  byId("count").textContent = `${grades.length} of ${rows.length} graded`;
  Object.assign(byId("progress"), { max: rows.length, value: grades.length });
  byId("undo").disabled = byId("save").disabled = byId("thanks").hidden = !grades.length;
  byId("save").classList.toggle("due", !row);
  byId("welcome").hidden = !row || grades.length > 0;
  byId("card").hidden = byId("choices").hidden = !row;
  byId("done").hidden = Boolean(row);
  if (!row) return;
  for (const field of ["earlier", "question", "reference", "title"]) byId(field).textContent = row[field];
  byId("passage").replaceChildren(...row.passage.map(marked));
  const main = document.querySelector("main");
  main.scrollTop = 0;
  main.focus(); // so that the space bar scrolls, and does not press the last button again
}

function save() {
  const graded = grades.map((grade, at) => {
    const { question, document, key } = rows[at];
    return { question, document, key, grade };
  });
  const href = URL.createObjectURL(new Blob([JSON.stringify(graded, null, 1)], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: file }).click();
}

for (const button of choices) {
  button.addEventListener("click", () => grades.length < rows.length && change([...grades, button.value]));
}
byId("undo").addEventListener("click", () => change(grades.slice(0, -1)));
byId("save").addEventListener("click", save);
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  [...choices, byId("undo")].find((button) => button.getAttribute("aria-keyshortcuts") === event.key.toLowerCase())?.click();
});
addEventListener("storage", restore); // the page is open in another tab too
restore();
