// Attention maps, as tables that fit the page's width and need no mouse.

import { element } from "./dom.js";

const LABEL_PIXELS = 100;
const CELL_PIXELS = 29;
const MOST_COLUMNS = 20; // as many as fit on paper

export const EXPLANATION =
  "Each row is a word of the translation, or a piece of one. Its numbers say, in percent, how much " +
  "the model looked at each piece of the source while writing it. Shares under 5% are left blank.";

function cell(weight) {
  const node = element("td", {}, weight < 0.05 ? "" : `${Math.round(100 * weight)}`);
  node.style.background = `rgb(60 140 220 / ${0.85 * weight})`;
  return node;
}

// A label of several characters runs downward, so that every column is narrow.
function columnHead(token) {
  return element("th", { scope: "col" }, token.length > 1 ? element("span", {}, token) : token);
}

// A map that is too wide is cut into several tables, one under another.
export function attentionTables({ source, target, weights }, title, width) {
  // Both sides end with the model's end-of-sentence mark, which is no word.
  const columns = [...source.slice(0, -1), "(end)"];
  const fitting = Math.min(MOST_COLUMNS, Math.max(1, Math.floor((width - LABEL_PIXELS) / CELL_PIXELS)));
  const count = Math.ceil(columns.length / fitting);
  const size = Math.ceil(columns.length / count);
  return Array.from({ length: count }, (_, part) => {
    const own = (row) => row.slice(part * size, (part + 1) * size);
    const heads = own(columns).map(columnHead);
    const rows = target.slice(0, -1).map((token, row) =>
      element("tr", {}, element("th", { scope: "row" }, token), ...own(weights[row]).map(cell)),
    );
    return element(
      "table",
      {},
      element("caption", {}, count > 1 ? `${title}, part ${part + 1} of ${count}` : title),
      element("thead", {}, element("tr", {}, element("th", {}), ...heads)),
      element("tbody", {}, ...rows),
    );
  });
}
