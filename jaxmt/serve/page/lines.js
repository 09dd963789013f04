// One line of the result, whose alternatives and attention are fetched when it is opened.

import { search } from "./api.js";
import { EXPLANATION, attentionTables } from "./attention.js";
import { element } from "./dom.js";

const CANDIDATES = 5;
const LONGEST_MAPPED = 5000; // characters, which is the server's limit

function alternatives(result, model) {
  const items = [result, ...result.alternatives].map(({ text, score }) =>
    element(
      "li",
      {},
      element("span", { className: "text", lang: model.target }, text),
      element("span", { className: "score" }, score.toFixed(2)),
    ),
  );
  return [
    element("h3", {}, "Alternatives"),
    element("p", { className: "faint" }, "Best first. The nearer a score is to 0, the surer the model."),
    element("ol", {}, ...items),
  ];
}

function attention(maps) {
  if (!maps.length) return [];
  const tables = element("div", { className: "maps" });
  let drawnWidth = 0;
  new ResizeObserver(([{ contentRect: { width } }]) => {
    if (!width || width === drawnWidth) return;
    drawnWidth = width;
    const drawn = maps.flatMap((map, at) => attentionTables(map, `Sentence ${at + 1}`, width));
    requestAnimationFrame(() => tables.replaceChildren(...drawn));
  }).observe(tables);
  return [element("h3", {}, "Attention"), element("p", { className: "faint" }, EXPLANATION), tables];
}

export function lineDetails(line, best, model) {
  const body = element("div", {});
  const summary = element(
    "summary",
    {},
    element("span", { className: "faint", lang: model.source }, line),
    element("span", { className: "best", lang: model.target }, best.text),
  );
  const details = element("details", {}, summary, body);
  let fetched = false;
  details.addEventListener("toggle", async () => {
    if (!details.open || fetched) return;
    body.replaceChildren("Fetching…");
    const nbest = Math.min(CANDIDATES, model.max_nbest);
    try {
      const [result] = await search(model, { lines: [line], nbest, attention: line.length <= LONGEST_MAPPED });
      body.replaceChildren(...(result.text ? alternatives(result, model) : result.warnings), ...attention(result.attention));
      fetched = true;
    } catch (error) {
      body.replaceChildren(`${error.message} Opening this line again will retry.`);
    }
  });
  return details;
}
