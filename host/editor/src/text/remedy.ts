import type { Remedy } from "../api/model";

type Params = Partial<Record<string, string>>;

/** Words each action as a clause that follows an error message. */
const formatters: Record<Remedy["action"], (params: Params) => string> = {
  store_credential: () => "store the secret under Settings › Connections, and choose that connection",
  check_credential: () => "check its connection, or store one under Settings › Connections",
  add_connection: () => "add it under Settings › Connections",
  edit_connection: () => "update it under Settings › Connections",
  sign_in: () => "sign in again under Settings › Connections",
  name_headers: () => "enter each header's name when you add the connection",
  edit_server: () => "edit it under Servers",
  use_api_key: ({ header }) =>
    `give it as an API key under Authentication${header ? `, with the header ${header}` : ""}`,
  review_tools: ({ server }) => `review the changes under Servers${server ? ` › ${server}` : ""}, on the Changes tab`,
  mark_read: ({ server }) =>
    `an administrator can use “Mark reads” under Servers${server ? ` › ${server}` : ", after adding the server"}`,
  import_server: () => "Servers › Add server registers its server",
  register_server: () => "store the URL encrypted under Servers › Add server, and choose that server in the block",
  import_n8n: () => "“Paste from n8n”, beside the canvas, turns its MCP nodes into blocks",
  start_from_example: () => "a new workflow, under Workflows, has YAML to start from",
  add_workflow: () => "create one under Workflows",
  select_environment: () => "select it in the toolbar when starting the run",
  show_run: () => "inspect it under Runs",
  add_user: () => "add one under Settings › Users",
  list_tokens: () => "the tokens are listed under Settings › Tokens",
};

/** Returns the wording of remedy, or "" if it is undefined or a plugin sent an unknown action. */
export function formatRemedy(remedy: Remedy | undefined): string {
  return remedy && Object.hasOwn(formatters, remedy.action) ? formatters[remedy.action](remedy.params ?? {}) : "";
}

export function appendRemedy(message: string, remedy: Remedy | undefined): string {
  return [message, formatRemedy(remedy)].filter(Boolean).join("; ");
}
