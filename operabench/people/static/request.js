/** Fetches from the server, and throws an error that can be shown to the user. */
export async function request(address, options) {
  const response = await fetch(address, options).catch(error => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Run `operabench people` again.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}
