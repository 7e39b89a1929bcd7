// Browsing. The address holds the whole state, such as #gallery?model=dino&order=low&page=2.

const DEFAULTS = {
  model: data.models[0]?.name ?? "",
  ...{ view: "", type: "", answers: "", order: "", search: "", picture: "", page: "1" },
  ...{ subject: "", words: "", of: "", paths: "1" },
};
const ONE_PICTURE = { type: "", answers: "", search: "", page: "1" };
const ALL_SCANPATHS = { subject: "", words: "", paths: "1" };
let state = DEFAULTS;

function address(section, changes) {
  const pairs = Object.entries({ ...state, ...changes });
  const query = `${new URLSearchParams(pairs.filter(([key, value]) => value !== DEFAULTS[key]))}`;
  return `#${section}${query && "?"}${query}`;
}

data.questions.forEach((question, number) => Object.assign(question, { number }));

function matches(question, text, picture) {
  const image = data.images[question.image].id;
  const known = `${question.id} ${image} ${question.text}`.toLowerCase();
  const words = text.toLowerCase().split(/\s+/);
  return (!picture || picture === image) && words.every((word) => known.includes(word));
}

/** Each gives a function per card, so that only those of one page are drawn. */
function findPictures() {
  const models = data.models.filter(({ name }) => !state.model || name === state.model);
  const output = (question) => models[0]?.outputs[question.number];
  const found = data.questions
    .filter((question) => matches(question, state.search, state.picture))
    .filter((question) => !state.type || question.type === state.type)
    .filter((question) => !state.answers || output(question)?.correct === (state.answers === "correct"));
  if (state.order) {
    const [end, score = "bits"] = state.order.split("-");
    const value = (question) => (models.length ? output(question)[score] : question.bits.position);
    const place = (q) => (value(q) === null ? Number.MAX_VALUE : value(q) * (end === "high" ? -1 : 1));
    found.sort((a, b) => place(a) - place(b));
  }
  const pictures = new Map();
  for (const question of found) pictures.set(question.image, [...(pictures.get(question.image) ?? []), question]);
  return [...pictures.values()].map((questions) => () => pictureCard(questions, models, state.view));
}

function findScanpaths() {
  const found = data.scanpaths
    .filter((trial) => matches(data.questions[trial.question], state.words, state.of))
    .filter((trial) => !state.subject || trial.subject === state.subject);
  if (!state.subject) found.sort((a, b) => a.question - b.question);
  return found.map((trial) => () => scanpathCard(trial));
}

/** What the form says, in words: for paper, which has no form. */
function filtersOf(form, picture) {
  const chosen = [...form.querySelectorAll("label:not([hidden])")].map((label) => {
    const control = label.lastElementChild;
    const value = control.selectedOptions?.[0].text ?? control.value;
    return value && `${label.firstChild.textContent}: ${value}`;
  });
  return joined(...chosen, picture && `Only picture ${picture}`, `Cards ${form.querySelector("output").value}`);
}

/**
 * Runs a section's form. Gives its controls, and the function that draws it. `page` and `picture`
 * are the section's keys in the state.
 */
function browse(id, { perPage, find, page, picture, options }) {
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
  form.every.addEventListener("click", () => go({ [picture]: "", [page]: "1" }));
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
      form.every.hidden = !state[picture];
      section.dataset.view = state.view;
      section.querySelector(".filters").textContent = filtersOf(form, state[picture]);
      if (!last) cards.push(element("p", "card note", "Nothing matches."));
      section.querySelector(".items").replaceChildren(...cards);
    },
  };
}

const distinct = (values) => [...new Set(values)].filter(Boolean);
const models = data.models.map((model) => model.name);
const types = distinct(data.questions.map((question) => question.type)).sort();
const subjects = distinct(data.scanpaths.map((trial) => trial.subject));
const sections = [
  ["gallery", { perPage: 3, find: findPictures, page: "page", picture: "picture", options: { model: models, type: types } }],
  ["scanpaths", { perPage: 6, find: findScanpaths, page: "paths", picture: "of", options: { subject: subjects } }],
].filter(([id]) => document.getElementById(id)).map(([id, settings]) => browse(id, settings));

const form = document.querySelector("#gallery form");
const marked = data.models.some(({ outputs }) => outputs.some(({ correct }) => correct !== null));
for (const [name, useful] of Object.entries({ model: models.length > 1, type: types.length, answers: marked })) {
  form[name].parentElement.hidden = !useful;
}
document.querySelector(".scale i").style.backgroundImage = `url(${data.heat[data.scale.heat]})`;
document.querySelector(".scale div").append(...data.scale.ticks.map((tick) => element("span", "", `${tick}×`)));

const anchors = [...document.querySelectorAll('a[href^="#"]')].map((a) => [a, a.hash.slice(1)]);

function show() {
  const [target, query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query);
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
    document.getElementById(target)?.scrollIntoView();
    history.replaceState({ seen: true }, "");
  }
}

addEventListener("popstate", show);
show();
