// The server's API. A failure is thrown as a sentence for someone who has never seen that API.

const PROBLEMS = {
  413: "One of the lines is too long for the server. Break it into shorter lines.",
  503: "The server is busy or restarting. Try again in a few seconds.",
};
const UNREACHABLE = "The server cannot be reached. Check that it is running, and try again.";

async function call(path, options) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(PROBLEMS[response.status] ?? detail ?? "The server ran into a fault. Try again.");
}

export const health = (signal) => call("health", { signal });

export async function search(model, request, signal) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify(request);
  return (await call(model.task, { method: "POST", headers, body, signal })).results;
}
