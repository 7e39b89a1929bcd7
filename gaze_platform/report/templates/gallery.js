// Browsing. The address holds the whole state, such as #gallery?model=dino&order=low&page=2.

const DEFAULTS = {
  model: data.models[0]?.name ?? "",
  ...{ view: "", area: "", type: "", answers: "", order: "", search: "", picture: "", question: "", page: "1" },
  ...{ subject: "", words: "", of: "", paths: "1" },
};
const ONE_PICTURE = { area: "", type: "", answers: "", search: "", picture: "", question: "", page: "1" };
const ALL_SCANPATHS = { subject: "", words: "", paths: "1" };
let state = DEFAULTS;

function address(section, changes) {
  const pairs = Object.entries({ ...state, ...changes });
  const query = `${new URLSearchParams(pairs.filter(([key, value]) => value !== DEFAULTS[key]))}`;
  return `#${section}${query && "?"}${query}`;
}

data.questions.forEach((question, number) => Object.assign(question, { number }));

/** The questions with this id, or on the picture with this id; else those with all these words. */
function search(text, picture) {
  const [, kind, id] = text.trim().toLowerCase().match(/^(?:(question|picture|image)\s+)?(.*)$/s);
  const both = (q) => [q.id, data.images[q.image].id];
  const ids = (q) => (kind ? [both(q)[kind === "question" ? 0 : 1]] : both(q));
  const all = data.questions.filter((q) => !picture || picture === data.images[q.image].id);
  const named = all.filter((q) => id && ids(q).some((own) => own.toLowerCase() === id));
  // A number is not looked for within longer ids.
  const has = (q, word) => `${q.text} ${/\D/.test(word) ? ids(q) : ""}`.toLowerCase().includes(word);
  return named.length ? named : all.filter((q) => id.split(/\s+/).every((word) => has(q, word)));
}

const hasAnswers = (model) => model.outputs.some(({ correct }) => correct !== null);

/** Each gives a function per card, so that only those of one page are drawn. */
function findPictures() {
  const models = data.models.filter(({ name }) => !state.model || name === state.model);
  // The best of the models shown decides the order. If answers are chosen, it must have some.
  const lead = (state.answers && models.find(hasAnswers)) || models[0];
  const output = (question) => lead?.outputs[question.number];
  const found = search(state.search, state.picture)
    .filter((question) => !state.question || question.id === state.question)
    .filter((question) => !state.area || areasOf(question).length)
    .filter((question) => !state.type || question.type === state.type)
    .filter((question) => !state.answers || output(question)?.correct === (state.answers === "correct"));
  const whose = lead?.name ?? (data.notice || "people");
  const said = lead && hasAnswers(lead) ? `The ${state.answers} answers are those of ${whose}.` : `${whose} gives no answers.`;
  const judged = state.answers && data.models.length > 1 && said;
  const ordered = state.order && `The order is that of ${whose}.`;
  document.getElementById("whose").textContent = [ordered, judged].filter(Boolean).join(" ");
  if (state.order) {
    const [end, score = "bits"] = state.order.split("-");
    const value = (q) => (models.length ? output(q)[score] : q.bits.position);
    const place = (q) => (value(q) === null ? Number.MAX_VALUE : value(q) * (end === "high" ? -1 : 1));
    const figure = (q) => (score === "iou" ? `IoU ${value(q).toFixed(2)}` : bitsNote(value(q), lead?.beyond));
    const rank = (q, n) => `${n + 1}. ${whose}: ${value(q) === null ? "no score" : figure(q)}`;
    return found.sort((a, b) => place(a) - place(b)).map((q, n) => () => pictureCard([q], models, state.view, rank(q, n)));
  }
  const pictures = new Map();
  for (const question of found) pictures.set(question.image, [...(pictures.get(question.image) ?? []), question]);
  return [...pictures.values()].map((questions) => () => pictureCard(questions, models, state.view));
}

function findScanpaths() {
  const asked = new Set(search(state.words, state.of));
  const found = data.scanpaths
    .filter((trial) => asked.has(data.questions[trial.question]))
    .filter((trial) => !state.subject || trial.subject === state.subject);
  if (!state.subject) found.sort((a, b) => a.question - b.question);
  return found.map((trial) => () => scanpathCard(trial));
}

/** What the form says, in words: for paper, which has no form. */
function filtersOf(form, only) {
  const chosen = [...form.querySelectorAll("label:not([hidden])")].map((label) => {
    const control = label.lastElementChild;
    const value = control.selectedOptions?.[0].text ?? control.value;
    return value && `${label.firstChild.textContent}: ${value}`;
  });
  return joined(...chosen, only && `Only ${only}`, `Cards ${form.querySelector("output").value}`);
}

/**
 * Runs a section's form. Gives its controls, and the function that draws it. `page` and `only`
 * are the section's keys in the state: those that links set, and no control shows.
 */
function browse(id, { perPage, find, page, only, options }) {
  const section = document.getElementById(id);
  const form = section.querySelector("form");
  for (const [name, texts] of Object.entries(options)) {
    form[name].prepend(...texts.map((text) => new Option(text, text)));
  }
  const controls = [...form.querySelectorAll("select, input")];
  let [current, typing] = [1, false];
  function go(changes, replace = false) {
    history[replace ? "replaceState" : "pushState"]({ seen: true }, "", address(id, changes));
    show();
  }
  form.addEventListener("input", ({ target }) => {
    // A word that is being typed is one step back, and not one for each letter.
    go({ [target.name]: target.value, [page]: "1" }, typing && target.type === "search");
    typing = target.type === "search";
  });
  form.addEventListener("focusout", () => (typing = false));
  addEventListener("popstate", () => (typing = false));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.back.addEventListener("click", () => go({ [page]: `${current - 1}` }));
  form.forward.addEventListener("click", () => go({ [page]: `${current + 1}` }));
  form.every.addEventListener("click", () => go({ ...Object.fromEntries(only.map((key) => [key, ""])), [page]: "1" }));
  return {
    controls,
    draw() {
      const found = find();
      const pages = Math.max(1, Math.ceil(found.length / perPage));
      current = Math.min(Math.max(1, parseInt(state[page], 10) || 1), pages);
      const first = (current - 1) * perPage;
      const cards = found.slice(first, first + perPage).map((make) => make());
      const last = first + cards.length;
      form.querySelector("output").value = last ? `${first + 1}–${last} of ${found.length}` : "0 of 0";
      form.back.disabled = current === 1;
      form.forward.disabled = current === pages;
      const one = only.map((key) => state[key]).find(Boolean);
      form.every.hidden = !one;
      section.dataset.view = state.view;
      section.querySelector(".filters").textContent = filtersOf(form, one);
      if (!last) cards.push(element("p", "card note", "Nothing matches."));
      section.querySelector(".items").replaceChildren(...cards);
    },
  };
}

const distinct = (values) => [...new Set(values)].filter(Boolean);
const models = data.models.map((model) => model.name);
const types = distinct(data.questions.map((question) => question.type)).sort();
const labels = distinct(data.areas.map((area) => area.label)).sort();
const subjects = distinct(data.scanpaths.map((trial) => trial.subject));
const sections = [
  ["gallery", { perPage: 3, find: findPictures, page: "page", only: ["question", "picture"], options: { model: models, area: labels, type: types } }],
  ["scanpaths", { perPage: 6, find: findScanpaths, page: "paths", only: ["of"], options: { subject: subjects } }],
].filter(([id]) => document.getElementById(id)).map(([id, settings]) => browse(id, settings));

const form = document.querySelector("#gallery form");
const marked = data.models.some(({ outputs }) => outputs.some(({ correct }) => correct !== null));
for (const [name, useful] of Object.entries({ model: models.length > 1, area: labels.length, type: types.length, answers: marked })) {
  form[name].parentElement.hidden = !useful;
}
document.querySelector(".scale i").style.backgroundImage = `url(${data.heat[data.scale.heat]})`;
document.querySelector(".scale div").append(...data.scale.ticks.map((tick) => element("span", "", `${tick}×`)));

const anchors = [...document.querySelectorAll('a[href^="#"]')].map((a) => [a, a.hash.slice(1)]);

/** Goes to the part that the address names, as a browser does when it has no query. */
function jump() {
  const target = document.getElementById(location.hash.slice(1).split("?")[0]);
  if (!target) return;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function show() {
  const given = new URLSearchParams(location.hash.split("?")[1]);
  state = Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]));
  for (const { controls, draw } of sections) {
    for (const control of controls) {
      control.value = state[control.name];
      // An address from an older report may name a model or a subject that is gone.
      if (control.selectedIndex === -1) control.value = state[control.name] = DEFAULTS[control.name];
    }
    draw();
  }
  for (const [anchor, id] of anchors) anchor.href = address(id);
  // At an address that was seen before, the browser goes back to where the reader was.
  if (!history.state?.seen) {
    jump();
    history.replaceState({ seen: true }, "");
  }
}

// A browser neither jumps to an address with a query, nor tells of a link to the present one.
addEventListener("click", (event) => {
  const anchor = event.target.closest('a[href^="#"]');
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history[anchor.href === location.href ? "replaceState" : "pushState"](null, "", anchor.href);
  show();
});
addEventListener("popstate", show);
show();
