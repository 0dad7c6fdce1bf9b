import { useLocation } from "react-router";

const createPathBuilder = (section: string) => (key: string) => `/${section}/${encodeURIComponent(key)}`;

export const routePaths = {
  workflow: createPathBuilder("workflows"),
  run: createPathBuilder("runs"),
  approval: createPathBuilder("approvals"),
  server: createPathBuilder("servers"),
};

/** Returns the workflow or server name in the URL path. useParams would decode a literal %2F to a slash. */
export function useRouteName(): string {
  return decodeURIComponent(useLocation().pathname.split("/")[2] ?? "");
}
