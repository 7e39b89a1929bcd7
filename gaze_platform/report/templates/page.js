// Lets the reader save each table and figure, in whatever section it stands.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

/** A file's name, from the headings above the table or figure. The verdict is in no section. */
function nameOf(part, taken) {
  const section = part.closest("section");
  const isAbove = (h3) => h3.compareDocumentPosition(part) & Node.DOCUMENT_POSITION_FOLLOWING;
  const h3 = [...(section?.querySelectorAll("h3") ?? [])].findLast(isAbove)?.textContent;
  const fold = part.closest("details")?.querySelector("summary").textContent;
  const own = part.dataset.name ?? [h3, fold].join(" ").trim();
  const title = own ? (section?.dataset.link ?? section?.id) : section?.querySelector("h2")?.textContent;
  const text = `${title ?? "verdict"} ${own || (section ? "" : "bits")}`.toLowerCase();
  const words = text.replace(/’s|\bthe\b|in numbers/g, "").match(/[\p{L}\p{N}]+/gu);
  let name = words.slice(0, 14).join("-");
  if (taken.has(name)) name += `-${part.dataset.table?.replace(/\W|_/g, "-") ?? taken.size}`;
  taken.add(name);
  return name;
}

/** A cell as pairs of a heading and a value: small print and an interval's ends get their own columns. */
function fields(cell, heading) {
  const small = [...cell.querySelectorAll("small")].map((part) => part.textContent.trim());
  const main = [...cell.childNodes].filter((node) => node.nodeName !== "SMALL").map((node) => node.textContent);
  const text = main.join("").trim().replace(/\s+/g, " ");
  // Users' text must not become a formula in a spreadsheet.
  if (!cell.matches(".n")) return [[heading, text.replace(/^[=+@-]/, "'$&")]];
  return [...text.split(/ \(|\)/), ...small].flatMap((part, n) => {
    const [, label, value] = part.match(/^([a-z ]*)(.*)$/s); // such as "blind 0.22"
    const name = [heading, label.trim()].filter(Boolean).join(", ");
    const plain = value.replace(/^–$|\+|,(?=\d{3})/g, "").replaceAll("−", "-");
    const [first, link, second] = plain.split(/( to | of |–)/);
    if (!link) return first ? [[n && !label ? `${name}, note` : name, first]] : [];
    const ends = link === " of " ? ["count", "of"] : ["low", "high"];
    return [[`${name}, ${ends[0]}`, first], [`${name}, ${ends[1]}`, second]];
  });
}

function asCsv(table) {
  const unnamed = (n) => (table.querySelector(`td:nth-child(${n + 1}) .pill`) ? "Finding" : "Name");
  const headings = [...table.rows[0].cells].map((cell, n) => cell.textContent || unnamed(n));
  const cells = [...table.tBodies[0].rows].map((row) => [...row.cells].map((cell, n) => fields(cell, headings[n])));
  const columns = headings.flatMap((heading, n) => {
    const names = [...new Set(cells.flatMap((row) => row[n].map(([name]) => name)))];
    return (names.length ? names : [heading]).map((name) => [name, ...cells.map((row) => new Map(row[n]).get(name) ?? "")]);
  });
  const notice = document.querySelector(".not-gaze strong")?.textContent.slice(0, -1);
  if (notice) columns.push(["Source", ...cells.map(() => notice)]);
  const quoted = (text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const lines = columns[0].map((_, row) => `${columns.map((column) => quoted(column[row])).join(",")}\r\n`);
  return `data:text/csv;charset=utf-8,${encodeURIComponent(`\ufeff${lines.join("")}`)}`; // the mark is for Excel
}

const SAVED = { csv: "main table", svg: 'figure img[src^="data:image/svg"]' };
for (const [format, parts] of Object.entries(SAVED)) {
  const taken = new Set();
  for (const part of document.querySelectorAll(parts)) {
    const rows = part.querySelector("tr[hidden]") ? ` ${(part.rows.length - 1).toLocaleString("en")} rows` : "";
    const save = element("a", "save", `Save${rows} as ${format.toUpperCase()}`);
    Object.assign(save, { download: `${nameOf(part, taken)}.${format}`, href: part.src ?? asCsv(part) });
    if (format === "csv") (part.closest(".sheet") ?? part).after(save);
    else part.closest("figure").append(save);
  }
}
