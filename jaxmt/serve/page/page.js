const $ = (id) => document.getElementById(id);

// Strings become text nodes, so nothing that a user or a model writes is ever read as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function candidate({ text, score }, language) {
  return [
    element("span", { className: "text", lang: language }, text),
    element("span", { className: "score", title: "Score, in natural log" }, score.toFixed(2)),
  ];
}

function attentionMap({ source, target, weights }) {
  const heads = source.map((token) => element("th", { scope: "col" }, token));
  const rows = target.map((token, row) => {
    const cells = weights[row].map((weight, column) => {
      const cell = element("td", { title: `${source[column]} → ${token}: ${weight.toFixed(2)}` });
      cell.style.background = `rgb(31 99 168 / ${weight})`;
      return cell;
    });
    return element("tr", {}, element("th", { scope: "row" }, token), ...cells);
  });
  const head = element("thead", {}, element("tr", {}, element("th", {}), ...heads));
  return element("table", { ariaLabel: "Attention" }, head, element("tbody", {}, ...rows));
}

function resultSection(line, result, model) {
  const others = result.alternatives.map((one) => element("li", {}, ...candidate(one, model.target)));
  return element(
    "section",
    {},
    element("p", { className: "faint", lang: model.source }, line),
    element("p", { className: "best" }, ...(result.text ? candidate(result, model.target) : [])),
    ...result.warnings.map((warning) => element("p", { className: "warning" }, warning)),
    element("ol", { start: 2 }, ...others),
    element("div", { className: "maps" }, ...result.attention.map(attentionMap)),
  );
}

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.detail ?? `The server failed (${response.status}).`);
  return reply;
}

async function submit(model) {
  const lines = $("source").value.split("\n").filter((line) => line.trim());
  const nbest = $("alternatives").checked ? Math.min(5, model.max_nbest) : 1;
  const body = JSON.stringify({ lines, nbest, attention: $("attention").checked });
  const headers = { "Content-Type": "application/json" };
  const { results } = await ask(model.task, { method: "POST", headers, body });
  $("results").replaceChildren(...results.map((result, at) => resultSection(lines[at], result, model)));
}

function showError(error) {
  $("results").replaceChildren();
  $("error").textContent = error.message;
}

function start(model) {
  $("direction").textContent = model.source && model.target && `${model.source} → ${model.target}`;
  $("source").lang = model.source;
  if (model.task === "transliterate") {
    $("prompt").textContent = "Names, one a line";
    $("submit").textContent = "Transliterate";
    $("attention").checked = false;
    $("attention-choice").hidden = true;
  }
  $("form").addEventListener("submit", async (event) => {
    event.preventDefault();
    $("error").textContent = "";
    $("submit").disabled = true;
    await submit(model).catch(showError);
    $("submit").disabled = false;
  });
  $("source").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("submit").click();
  });
  $("submit").disabled = false;
}

ask("health").then(start, showError);
