// Makes the cards. Users' text only ever becomes a text node.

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

function answers(question) {
  const said = (text) => text && element("b", "", text);
  const tally = (pairs) => pairs.flatMap(([text, n]) => [said(text), n && element("small", "", n)]);
  const entry = (who, ...parts) =>
    parts[0] && element("div", "", element("dt", "", who), element("dd", "", ...parts));
  const ofModels = data.models.map(({ name, outputs }) => {
    const { answer, correct, confidence } = outputs[question.number];
    const mark = correct !== null && element("span", ...(correct ? ["pill good", "correct"] : ["pill bad", "wrong"]));
    return entry(name, said(answer), mark, confidence !== null && element("small", "", `confidence ${confidence}`));
  });
  const ofPeople = [entry("Reference", ...tally(question.answers)), entry("Subjects", ...tally(question.typed))];
  return element("dl", "answers", ...ofModels, ...ofPeople);
}

/** A link to a section, with these changes to the state. */
function link(text, section, changes) {
  return Object.assign(element("a", "", text), { href: address(section, changes) });
}

function bitsNote(bits, beyond) {
  if (bits === null) return "";
  const text = `${bits <= -0.005 ? "−" : "+"}${Math.abs(bits).toFixed(2)} bits`;
  return beyond === "regions" ? `${text} beyond the boxes` : text;
}

const joined = (...parts) => parts.filter(Boolean).join(" · ");
const drawnAs = (image, title, note, paint) => captioned(panel(image, title, paint), title, note);

function plainPanel(question) {
  const areas = areasOf(question).filter((area) => !area.question && (state.area || data.areasGiven));
  const paint = (scene) => paintAreas(scene, areas);
  return Object.assign(drawnAs(question.image, "The picture", "", paint), { className: "plain" });
}

/** A heat map under the chosen areas. If none are chosen, the gaze has its question's own. */
function heatPanel(question, title, note, heat, ofGaze) {
  const areas = areasOf(question).filter((area) => state.area || (ofGaze && area.question));
  return drawnAs(question.image, title, note, (scene) => paintHeat(scene, heat).then(() => paintAreas(scene, areas)));
}

function gazePanel(question, beyond) {
  const who = question.subjects === null ? "pooled" : counted(question.subjects, "subject");
  const note = joined(who, beyond && bitsNote(question.bits[beyond]));
  return heatPanel(question, data.notice || "People", note, question.heat, true);
}

function heatPanels(question, models) {
  const own = models.map(({ name, beyond, outputs }) => {
    const { heat, bits } = outputs[question.number];
    const note = heat === null ? "no attention" : bitsNote(bits, beyond);
    return heatPanel(question, name, note, heat);
  });
  return [gazePanel(question, models[0]?.beyond ?? "position"), ...own];
}

/** The thesis's three panels, with one of the first kind for each model. */
function regionPanels(question, models) {
  const { image, truth, number } = question;
  const own = models.map(({ name, outputs }) => {
    const { attended, iou, unscored } = outputs[number];
    const score = iou === null ? unscored.replace("question", data.item) : `IoU ${iou.toFixed(2)}`;
    const note = joined(score, attended && regionsNote(attended));
    return drawnAs(image, name, note, (scene) => paintRegions(scene, attended, truth, MODEL));
  });
  const attended = models.length === 1 ? models[0].outputs[number].attended : null;
  const note = truth ? regionsNote(truth) : "none";
  const voted = drawnAs(image, "Ground truth", note, (scene) => paintRegions(scene, truth, attended, GAZE));
  return [...own, gazePanel(question), voted];
}

function questionBlock(question, models, view, alone) {
  const panels = (view === "regions" ? regionPanels : heatPanels)(question, models);
  if (alone) panels.unshift(plainPanel(question));
  const own = link(`Question ${question.id}`, "gallery", { ...ONE_PICTURE, question: question.id });
  const asked = data.item === "question" && element(
    "div",
    "asked",
    element("p", "note", own, question.type && ` · ${question.type}`),
    element("h3", "", question.text),
    answers(question),
  );
  const block = element("div", "block", asked, element("div", "panels", ...panels));
  block.dataset.question = question.id;
  return block;
}

/** One picture with these of its questions: side by side, if each has only two panels. */
function pictureCard(questions, models, view, rank) {
  const picture = data.images[questions[0].image].id;
  const beside = questions.length > 1 && models.length < 2 && view !== "regions";
  const own = { ...ONE_PICTURE, picture };
  const here = questions.length > 1 ? own : { ...own, question: questions[0].id };
  const save = Object.assign(element("button", "", "Save as PNG"), { type: "button" });
  const actions = element(
    "span",
    "actions",
    view === "regions"
      ? link("Heat maps", "gallery", { ...here, view: "" })
      : link("Regions", "gallery", { ...here, view: "regions" }),
    data.scanpaths.length > 0 && link("Scanpaths", "scanpaths", { ...ALL_SCANPATHS, of: picture }),
    save,
  );
  const blocks = questions.map((question) => questionBlock(question, models, view, !beside));
  if (beside) blocks.unshift(element("div", "plain", plainPanel(questions[0])));
  const card = element(
    "article",
    "card",
    element("div", "title", link(`Picture ${picture}`, "gallery", own), rank && element("b", "rank", rank), actions),
    element("div", beside ? "blocks beside" : "blocks", ...blocks),
  );
  const count = (beside ? blocks : blocks[0].lastChild.children).length;
  card.style.setProperty("--across", [5, 4].find((across) => count % across === 0) ?? 3);
  save.addEventListener("click", () => saveCard(card, picture));
  return card;
}

function scanpathCard(trial) {
  const question = data.questions[trial.question];
  const picture = data.images[question.image].id;
  const canvas = panel(question.image, "Scanpath", (scene) => paintPath(scene, trial.points));
  const fates = `${trial.kept} of ${counted(trial.samples, trial.unit)} kept, ${trial.offImage} off image`;
  const asked = link(question.text || `Picture ${picture}`, "gallery", { ...ONE_PICTURE, question: question.id });
  return element(
    "figure",
    "card",
    canvas,
    element(
      "figcaption",
      "",
      element("b", "", trial.subject),
      ` · session ${trial.session}, trial ${trial.trial} `,
      trial.source && element("span", "tag fake", trial.source),
      element("span", "line", asked),
      element("span", "line", fates),
      trial.reason && element("mark", "", `Not used. ${trial.reason.replace("question", data.item)}`),
    ),
  );
}

// Saving

/** Downloads the card's panels as one picture: a row for each question, then the colour scale. */
async function saveCard(card, picture) {
  const canvases = [...card.querySelectorAll(".block canvas")];
  await Promise.all(canvases.map((canvas) => canvas.drawn));
  const blocks = [...card.querySelectorAll(".block")];
  const [gap, line] = [20, 44];
  const { width, height } = canvases[0];
  const [cell, each] = [Math.max(width, 520) + gap, canvases.length / blocks.length];
  const across = Math.min(each, 4);
  const tall = line + Math.ceil(each / across) * (height + line + gap);
  const sheet = element("canvas");
  Object.assign(sheet, { width: across * cell + gap, height: blocks.length * tall + 3 * line });
  const pen = sheet.getContext("2d");
  Object.assign(pen, { fillStyle: "white" }).fillRect(0, 0, sheet.width, sheet.height);
  function write(text, x, y, most, weight = "") {
    Object.assign(pen, { fillStyle: "#1c2127", font: `${weight} 24px sans-serif` });
    pen.fillText(text, x, y, most);
  }
  const heading = joined(data.notice.toUpperCase(), data.study, `picture ${picture}`);
  write(heading, gap, 36, sheet.width - 2 * gap, "bold");
  blocks.forEach((block, row) => {
    const top = line + row * tall;
    write(block.querySelector("h3")?.textContent ?? "", gap, top + 32, sheet.width - 2 * gap);
    block.querySelectorAll("figure").forEach((figure, n) => {
      const x = gap + (n % across) * cell;
      const y = top + line + Math.floor(n / across) * (height + line + gap);
      pen.drawImage(figure.querySelector("canvas"), x, y);
      write(figure.querySelector("figcaption").textContent, x, y + height + 32, cell - gap);
    });
  });
  const bottom = sheet.height - 2 * line;
  pen.drawImage(await loaded(data.heat[data.scale.heat]), gap, bottom, 400, 24);
  data.scale.ticks.forEach((tick, n, all) => write(`${tick}×`, gap + (n * 364) / (all.length - 1), bottom + 54, 60));
  write("times an even share", gap + 420, bottom + 21, sheet.width - 420 - 2 * gap);
  const file = URL.createObjectURL(await new Promise((done) => sheet.toBlob(done)));
  Object.assign(element("a"), { href: file, download: `${picture}.png` }).click();
}
