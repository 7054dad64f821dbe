import { state, tell } from "./state.js";

// Its message is meant for the user.
export class Refusal extends Error {
  constructor(message, isConflict = false) {
    super(message);
    this.isConflict = isConflict;
  }
}

export function report(error) {
  if (!(error instanceof Refusal)) throw error;
  tell(error.message, true);
}

export async function request(path, query = {}, body = undefined) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  let response, content;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams({ session: state.session, ...query })}`, options);
    content = await (response.headers.get("Content-Type") === "application/json"
      ? response.json()
      : response.arrayBuffer());
  } catch {
    throw new Refusal("The server has stopped. Start emofuse annotate again, and open the address that it prints.");
  }
  if (response.ok) return content;
  const reasons = {
    403: "Open the address that emofuse annotate printed last.",
    404: `${query.file} is not in the folder.`,
  };
  throw new Refusal(content.error ?? reasons[response.status] ?? response.statusText, response.status === 409);
}

// Runs tasks one after the other, in the order in which they were given.
export function makeQueue() {
  let last = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    last = result.catch(() => {});
    return result;
  };
}
