// Draws labelled areas on a panel.

const TAG = 28; // the height of a label

/** The areas of a question and of its picture: all, or those with the chosen label. */
const areasOf = ({ id, image }) =>
  data.areas
    .filter((area) => area.image === data.images[image].id && ["", id].includes(area.question))
    .filter((area) => !state.area || area.label === state.area);

/** Each area's outline, traced along its mask's pixels, with its label above it. */
async function paintAreas({ pen, whole: [, , width, height] }, areas) {
  const tags = [];
  for (const { label, mask } of areas) {
    const picture = await loaded(`data:image/png;base64,${mask}`);
    const side = picture.width;
    const own = Object.assign(element("canvas"), { width: side, height: side }).getContext("2d");
    own.drawImage(picture, 0, 0);
    const pixels = own.getImageData(0, 0, side, side).data;
    const inside = (x, y) => Math.min(x, y) >= 0 && Math.max(x, y) < side && pixels[(y * side + x) * 4] > 127;
    const at = (x, y) => [(x * width) / side, (y * height) / side];
    let top = null;
    pen.beginPath();
    for (let y = 0; y <= side; y++) {
      for (let x = 0; x <= side; x++) {
        for (const [right, down] of [[1, 0], [0, 1]]) {
          if (inside(x, y) === inside(x - down, y - right)) continue;
          pen.moveTo(...at(x, y));
          pen.lineTo(...at(x + right, y + down));
          top ??= at(x, y);
        }
      }
    }
    for (const [strokeStyle, lineWidth] of [[shade(0.8), 5.5], ["white", 2.5]]) {
      Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round" }).stroke();
    }
    if (top) tags.push({ label, x: top[0], y: Math.max(0, top[1] - TAG - 2) });
  }
  Object.assign(pen, { font: `${TAG - 6}px sans-serif`, textBaseline: "middle" });
  for (const [number, tag] of tags.entries()) {
    tag.width = pen.measureText(tag.label).width + 8;
    tag.x = Math.min(tag.x, width - tag.width);
    const hides = (o) => Math.abs(o.y - tag.y) < TAG && o.x < tag.x + tag.width && tag.x < o.x + o.width;
    const step = tag.y < height / 4 ? TAG : -TAG;
    while (tags.slice(0, number).some(hides)) tag.y += step;
    Object.assign(pen, { fillStyle: shade(0.8) }).fillRect(tag.x, tag.y, tag.width, TAG);
    Object.assign(pen, { fillStyle: "white" }).fillText(tag.label, tag.x + 4, tag.y + TAG / 2);
  }
}
