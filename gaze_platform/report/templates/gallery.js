// Draws the gallery and the scanpaths. Users' text only ever becomes a text node.
"use strict";

const read = (id) => JSON.parse(document.getElementById(id).textContent);
const data = read("data");
const pictures = read("pictures");
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

const SIDE = 720; // of a canvas: about twice its size on the page
const MODEL = { line: "#56b4e9", onBlank: "#0072b2" };
const GAZE = { line: "#f5b53d", onBlank: "#d55e00" };
const BLANK = "#f3f1ec";
// Both ramps change steadily in lightness, so they read without colour too.
const HEAT = [[60, 15, 100], [150, 40, 105], [225, 85, 55], [250, 165, 20], [252, 250, 165]];
const TIME = [[253, 231, 37], [94, 201, 98], [33, 145, 140], [59, 82, 139], [68, 1, 84]];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function along(ramp, share) {
  const place = Math.min(share, 0.9999) * (ramp.length - 1);
  const low = Math.floor(place);
  return ramp[low].map((value, i) => value + (ramp[low + 1][i] - value) * (place - low));
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Panels

function boxesOf(image, { width, height }) {
  const view = new DataView(bytes(image.boxes).buffer);
  return Array.from({ length: view.byteLength / 8 }, (_, region) => {
    const corner = (i) => view.getUint16(region * 8 + i * 2, true) / data.boxUnits;
    const [x, y] = [corner(0) * width, corner(1) * height];
    return [x, y, corner(2) * width - x, corner(3) * height - y];
  });
}

async function loaded(uri) {
  if (!uri) return null;
  const picture = new Image();
  picture.src = uri;
  return picture.decode().then(() => picture, () => null);
}

/** A canvas with the image's picture, or its boxes on a blank, on which `paint` then draws. */
function panel(number, label, paint) {
  const image = data.images[number];
  const canvas = element("canvas");
  canvas.width = Math.max(1, Math.round(SIDE * Math.min(1, image.shape)));
  canvas.height = Math.max(1, Math.round(SIDE / Math.max(1, image.shape)));
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", label);
  loaded(pictures[number]).then((picture) => {
    const pen = canvas.getContext("2d");
    const boxes = boxesOf(image, canvas);
    const whole = [0, 0, canvas.width, canvas.height];
    pen.imageSmoothingQuality = "high";
    if (picture) {
      pen.drawImage(picture, ...whole);
    } else {
      pen.fillStyle = BLANK;
      pen.fillRect(...whole);
      pen.strokeStyle = "#c9c5bb";
      pen.lineWidth = 1.5;
      for (const box of boxes) pen.strokeRect(...box);
    }
    paint({ pen, picture, boxes, whole });
    canvas.dataset.drawn = picture ? "picture" : "blank";
  });
  return canvas;
}

const shade = (depth) => `rgb(12 16 24 / ${depth})`;

function veil({ pen, picture, whole }, colour) {
  if (!picture) return;
  pen.fillStyle = colour;
  pen.fillRect(...whole);
}

function paintRegions(scene, set, other, colours) {
  veil(scene, shade(0.58));
  if (!set) return;
  const { pen, picture, boxes, whole } = scene;
  const levels = bytes(set.levels);
  const shared = other ? bytes(other.levels) : levels;
  const area = (region) => boxes[region][2] * boxes[region][3];
  // Small boxes last, so that each shows its own weight and not that of a box around it.
  const chosen = [...levels.keys()].filter((region) => levels[region]);
  chosen.sort((a, b) => area(b) - area(a));
  for (const region of chosen) {
    const weight = levels[region] / 255;
    pen.save();
    pen.beginPath();
    pen.rect(...boxes[region]);
    pen.clip();
    if (picture) {
      pen.drawImage(picture, ...whole);
      veil(scene, shade(0.42 * (1 - weight)));
    } else {
      Object.assign(pen, { globalAlpha: 0.06 + 0.3 * weight, fillStyle: colours.onBlank });
      pen.fillRect(...whole);
    }
    pen.restore();
  }
  const strokes = picture ? [[shade(0.7), 3], [colours.line, 0]] : [[colours.onBlank, 0]];
  for (const [colour, halo] of strokes) {
    for (const region of chosen) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: halo + (shared[region] ? 5 : 3.5) });
      pen.setLineDash(shared[region] ? [] : [11, 8]);
      pen.strokeRect(...boxes[region]);
    }
  }
}

function paintHeat(scene, heat) {
  veil(scene, shade(0.35));
  const cells = new ImageData(data.cells, data.cells);
  bytes(heat).forEach((level, cell) => {
    const strength = Math.sqrt(level / 255);
    const opacity = Math.min((strength * 2.4) ** 2, 0.82);
    cells.data.set([...along(HEAT, strength), opacity * 255], cell * 4);
  });
  const small = Object.assign(element("canvas"), { width: data.cells, height: data.cells });
  small.getContext("2d").putImageData(cells, 0, 0);
  scene.pen.drawImage(small, ...scene.whole);
}

/** Points in a row that lie close together become one stay, at their mean. */
function stays(points, width, height) {
  const found = [];
  for (let i = 0; i < points.length; i += 3) {
    const [x, y, ms] = [(points[i] * width) / 1000, (points[i + 1] * height) / 1000, points[i + 2]];
    const last = found.at(-1);
    if (last && Math.hypot(x - last.x, y - last.y) < SIDE / 28) {
      const share = ms / (last.ms + ms || 1);
      last.x += (x - last.x) * share;
      last.y += (y - last.y) * share;
      last.ms += ms;
    } else {
      found.push({ x, y, ms });
    }
  }
  return found;
}

function paintPath(scene, points) {
  veil(scene, "rgb(255 255 255 / 18%)");
  const { pen, whole } = scene;
  const path = stays(points, whole[2], whole[3]);
  pen.lineJoin = "round";
  pen.beginPath();
  for (const { x, y } of path) pen.lineTo(x, y);
  for (const [colour, width] of [["#ffffffb0", 6], ["#1c2127", 2.5]]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
  }
  Object.assign(pen, { font: "bold 19px sans-serif", textAlign: "center", textBaseline: "middle" });
  // Backwards, so that the start lies on top.
  for (const [order, { x, y, ms }] of [...path.entries()].reverse()) {
    const late = order / Math.max(1, path.length - 1);
    const radius = Math.min(42, Math.max(order ? 6 : 13, Math.sqrt(ms) * 0.95));
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fillStyle = `rgb(${along(TIME, late).join(" ")} / 80%)`;
    pen.fill();
    Object.assign(pen, { strokeStyle: "white", lineWidth: 2.5 }).stroke();
    pen.fillStyle = late < 0.4 ? "#1c2127" : "white";
    if (radius >= 13) pen.fillText(order + 1, x, y + 1);
  }
}

// Cards

function captioned(canvas, title, note) {
  const caption = element("figcaption", "", element("b", "", title), " ", note);
  return element("figure", "", canvas, caption);
}

function regionsNote(set) {
  const count = bytes(set.levels).filter(Boolean).length;
  const labels = set.labels.map((label) => `“${label}”`).join(", ");
  const link = count > set.labels.length ? ", led by " : ": ";
  return counted(count, "region") + (labels && link + labels);
}

function answers(question, output) {
  const said = (text) => text && element("b", "", text);
  const tally = (pairs) => pairs.flatMap(([text, n]) => [said(text), n && element("small", "", n)]);
  const entry = (who, ...parts) =>
    parts[0] && element("div", "", element("dt", "", who), element("dd", "", ...parts));
  const mark = output?.correct ? ["pill good", "correct"] : ["pill bad", "wrong"];
  return element(
    "dl",
    "answers",
    output && entry(
      "Model",
      said(output.answer),
      output.correct !== null && element("span", ...mark),
      output.confidence !== null && element("small", "", `confidence ${output.confidence}`),
    ),
    entry("Reference", ...tally(question.answers)),
    entry("Subjects", ...tally(question.typed)),
  );
}

function example({ question, output }) {
  const { image, truth } = question;
  const attended = output?.attended;
  const figure = (title, note, paint) => captioned(panel(image, title, paint), title, note);
  const panels = [
    output && figure("Model attention", attended ? regionsNote(attended) : "none", (scene) =>
      paintRegions(scene, attended, truth, MODEL)),
    figure("Gaze", counted(question.subjects, "subject"), (scene) => paintHeat(scene, question.heat)),
    figure("Quantized gaze", truth ? regionsNote(truth) : "no ground truth", (scene) =>
      paintRegions(scene, truth, attended, GAZE)),
  ];
  const about = [`Question ${question.id}`, question.type, output?.unscored].filter(Boolean);
  const scored = output && output.iou !== null;
  return element(
    "article",
    "card",
    element(
      "div",
      "asked",
      element("div", "", element("p", "note", about.join(" · ")), element("h3", "", question.text)),
      scored && element("p", "iou", "IoU ", element("b", "", output.iou.toFixed(2))),
    ),
    answers(question, output),
    element("div", "panels", ...panels),
  );
}

function scanpath(trial) {
  const question = data.questions[trial.question];
  const canvas = panel(question.image, "Scanpath", (scene) => paintPath(scene, trial.points));
  const fates = `${trial.kept} of ${counted(trial.samples, "sample")} kept, ${trial.offImage} off image`;
  return element(
    "figure",
    "card",
    canvas,
    element(
      "figcaption",
      "",
      element("b", "", trial.subject),
      ` · ${trial.session}, trial ${trial.trial} `,
      trial.source && element("span", "tag fake", trial.source),
      element("span", "line question", question.text),
      element("span", "line", fates),
      trial.reason && element("mark", "", `Not used. ${trial.reason}`),
    ),
  );
}

// Browsing

/** Pages through what `find` gives for the values of the section's form. */
function browse(id, perPage, options, find, card) {
  const section = document.getElementById(id);
  const form = section.querySelector("form");
  for (const [name, texts] of Object.entries(options)) {
    texts.forEach((text, number) => form[name].add(new Option(text, number)));
  }
  let first = 0;
  function show(from) {
    first = from;
    const words = form.search.value.toLowerCase().split(/\s+/);
    const asked = (q) => words.every((word) => `${q.id} ${q.text}`.toLowerCase().includes(word));
    const found = find(form, asked);
    const cards = found.slice(first, first + perPage).map(card);
    const last = first + cards.length;
    form.querySelector("output").value = last ? `${first + 1}–${last} of ${found.length}` : "0 of 0";
    form.back.disabled = first === 0;
    form.forward.disabled = last === found.length;
    if (!last) cards.push(element("p", "card note", "Nothing matches."));
    section.querySelector(".items").replaceChildren(...cards);
  }
  form.addEventListener("input", () => show(0));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.back.addEventListener("click", () => show(first - perPage));
  form.forward.addEventListener("click", () => show(first + perPage));
  show(0);
  return form;
}

const types = [...new Set(data.questions.map((question) => question.type))].filter(Boolean).sort();
const subjects = [...new Set(data.scanpaths.map((trial) => trial.subject))];

function findExamples(form, asked) {
  const outputs = data.models[form.model.value]?.outputs ?? [];
  const found = data.questions
    .map((question, number) => ({ question, output: outputs[number] }))
    .filter(({ question }) => asked(question))
    .filter(({ question }) => !form.type.value || question.type === types[form.type.value])
    .filter(({ output }) => !form.answers.value || output.correct === (form.answers.value === "correct"));
  const sign = { high: -1, low: 1 }[form.order.value];
  const place = ({ output }) => (output.iou === null ? 2 : sign * output.iou);
  return sign ? found.sort((a, b) => place(a) - place(b)) : found;
}

function findScanpaths(form, asked) {
  const found = data.scanpaths.filter((trial) => asked(data.questions[trial.question]));
  if (form.subject.value) return found.filter((trial) => trial.subject === subjects[form.subject.value]);
  return found.sort((a, b) => a.question - b.question);
}

const models = data.models.map((model) => model.name);
const controls = browse("gallery", 3, { model: models, type: types }, findExamples, example);
browse("scanpaths", 6, { subject: subjects }, findScanpaths, scanpath);

const marked = data.models.some(({ outputs }) => outputs.some(({ correct }) => correct !== null));
const useful = { model: models.length, order: models.length, type: types.length, answers: marked };
for (const [name, shown] of Object.entries(useful)) controls[name].parentElement.hidden = !shown;
