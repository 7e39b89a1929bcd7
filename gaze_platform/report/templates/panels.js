// Draws on canvases. This file, page.js, cards.js and gallery.js are one script in the page.

const read = (id) => JSON.parse(document.getElementById(id).textContent);
const data = read("data");
const pictures = read("pictures");
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

const SIDE = 720; // of a canvas: about twice its size on the page
const MODEL = { line: "#56b4e9", onBlank: "#0072b2" };
const GAZE = { line: "#f5b53d", onBlank: "#d55e00" };
const BLANK = "#f3f1ec";
const VEIL = `rgb(${data.scale.veil[0].join(" ")} / ${data.scale.veil[1]})`;
// It changes steadily in lightness, so it reads without colour too.
const TIME = [[253, 231, 37], [94, 201, 98], [33, 145, 140], [59, 82, 139], [68, 1, 84]];

function along(ramp, share) {
  const place = Math.min(share, 0.9999) * (ramp.length - 1);
  const low = Math.floor(place);
  return ramp[low].map((value, i) => value + (ramp[low + 1][i] - value) * (place - low));
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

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

/**
 * A canvas with the image's picture, or its boxes on a blank, on which `paint` then draws.
 * Its `drawn` is a promise.
 */
function panel(number, label, paint) {
  const image = data.images[number];
  const canvas = element("canvas");
  canvas.width = Math.max(1, Math.round(SIDE * Math.min(1, image.shape)));
  canvas.height = Math.max(1, Math.round(SIDE / Math.max(1, image.shape)));
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", label);
  canvas.drawn = loaded(pictures[number]).then(async (picture) => {
    // The option keeps the canvas off the graphics card, from which WebKit prints it black.
    const pen = canvas.getContext("2d", { willReadFrequently: true });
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
    await paint({ pen, picture, boxes, whole });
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

/** The heat map of this number, over the picture with most of its colour taken out. */
async function paintHeat(scene, number) {
  const { pen, picture, whole } = scene;
  if (picture) {
    pen.save();
    Object.assign(pen, { globalCompositeOperation: "saturation", globalAlpha: 0.7, fillStyle: "grey" });
    pen.fillRect(...whole);
    pen.restore();
  }
  veil(scene, VEIL);
  if (number !== null) pen.drawImage(await loaded(data.heat[number]), ...whole);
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
