import { health, search } from "./api.js";
import { $, element } from "./dom.js";
import { lineDetails } from "./lines.js";

// A long text is sent in parts, so that progress shows and no request is over the server's limits.
const PART_LINES = 200;
const PART_CHARACTERS = 4000;

let model = null; // what /health says
let shown = null; // the text and the results on the page
let running = null; // the AbortController of the translation under way
const received = new Map(); // line to result, so that another try goes on where one stopped

// What is kept for a reload stays in this tab. The browser may refuse it.
function remember(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {}
}

function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

function describe({ task, source, target }) {
  $("direction").textContent = source && target ? `${source} → ${target}` : "";
  $("source").lang = source;
  if (task === "transliterate") {
    $("prompt").textContent = "Names, one a line";
    $("submit").textContent = "Transliterate";
    $("heading").textContent = "Transliteration";
    $("hint").textContent = "Open a name for its alternatives.";
  }
}

async function connect(signal) {
  model = await health(signal);
  describe(model);
}

function show(state) {
  shown = state;
  const { text, results, model } = state;
  const lines = text.split("\n");
  $("translation").textContent = results.map((result) => result.text).join("\n");
  $("translation").lang = model.target;
  $("warnings").replaceChildren(
    ...results.flatMap(({ warnings }, at) => warnings.map((each) => element("li", {}, `Line ${at + 1}: ${each}`))),
  );
  const details = lines.flatMap((line, at) => (line.trim() ? [lineDetails(line, results[at], model)] : []));
  $("lines").replaceChildren(...details);
  if (details.length === 1) details[0].open = true;
  $("copied").textContent = "";
  $("result").hidden = false;
  markStale();
}

function markStale() {
  $("stale").hidden = !shown || shown.text === $("source").value;
}

function* parts(lines) {
  let part = [];
  let size = 0;
  for (const line of lines) {
    if (part.length === PART_LINES || (part.length && size + line.length > PART_CHARACTERS)) {
      yield part;
      [part, size] = [[], 0];
    }
    part.push(line);
    size += line.length;
  }
  if (part.length) yield part;
}

async function translate(text, signal) {
  $("status").textContent = "Waiting for the server…";
  await connect(signal); // it may have been restarted with another model
  const lines = text.split("\n");
  for (const part of parts(new Set(lines.filter((line) => !received.has(line))))) {
    const done = lines.filter((line) => received.has(line)).length;
    $("status").textContent = done ? `Working: ${done} of ${lines.length} lines…` : "Working…";
    const results = await search(model, { lines: part }, signal);
    part.forEach((line, at) => received.set(line, results[at]));
  }
  show({ text, results: lines.map((line) => received.get(line)), model });
  remember("shown", shown);
  received.clear();
}

async function submit(event) {
  event.preventDefault();
  const text = $("source").value;
  $("error").textContent = text.trim() ? "" : "Type or paste something first.";
  if (!text.trim()) return;
  running?.abort();
  const own = (running = new AbortController());
  $("cancel").hidden = false;
  let status = "";
  try {
    await translate(text, own.signal);
  } catch (error) {
    if (own.signal.aborted) status = "Cancelled.";
    else $("error").textContent = `${error.message} Your text is still here.`;
  }
  if (running !== own) return;
  running = null;
  $("status").textContent = status;
  if (document.activeElement === $("cancel")) $("submit").focus();
  $("cancel").hidden = true;
}

async function copy() {
  let copied = true;
  try {
    await navigator.clipboard.writeText($("translation").textContent);
  } catch {
    // Only a secure origin has the clipboard API, and a server on another machine is not one.
    getSelection().selectAllChildren($("translation"));
    copied = document.execCommand("copy");
  }
  $("copied").textContent = copied ? "Copied." : "Selected; press Ctrl+C to copy it.";
}

$("form").addEventListener("submit", submit);
$("cancel").addEventListener("click", () => running?.abort());
$("copy").addEventListener("click", copy);
$("source").addEventListener("input", () => {
  remember("text", $("source").value);
  markStale();
});
$("source").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("submit").click();
});

$("source").value ||= recall("text") ?? "";
if (recall("shown")) show(recall("shown"));
connect().catch((error) => ($("error").textContent = error.message));
